package io.shardline.archiver.column;

import org.jspecify.annotations.Nullable;

/**
 * What is recorded of a column as it is written, and worked out again to verify it.
 *
 * @param range the least and the greatest value other than NaN, or nothing
 */
public record ColumnDigest(ColumnLayout layout, long hash, long nulls, ValueBuffer range, boolean nan) {

    public static ColumnDigest empty(ColumnLayout layout) {
        return new ColumnDigest(layout, 0, 0, new ValueBuffer(layout.isBinary(), 0, 0), false);
    }

    /** The chunk needs its values only if the layout has a range. {@code hashes} has one for each value. */
    public static ColumnDigest of(Chunk chunk, ValueBuffer hashes) {
        ColumnLayout layout = chunk.layout();
        ValueBuffer values = chunk.values();
        int slots = chunk.slotCount();
        long hash = slots;
        long nulls = 0;
        if (layout.side() && hashes.size() == 0) {
            // Most side columns are all NULL, which the count alone proves.
            nulls = slots;
        } else if (layout.list() || hashes.size() < slots) {
            for (int i = 0; i < slots; i++) {
                hash = ValueBuffer.mix(hash, chunk.slot(i));
                nulls += chunk.slot(i) == Chunk.NULL ? 1 : 0;
            }
        }
        for (int i = 0; i < hashes.size(); i++) {
            hash = ValueBuffer.mix(hash, hashes.number(i));
        }
        boolean nan = false;
        for (int i = layout.isFloating() ? values.size() - 1 : -1; i >= 0 && !nan; i--) {
            nan = layout.isNaN(values, i);
        }
        return new ColumnDigest(
                layout, hash, nulls, layout.hasRange() ? rangeOf(layout, values) : values.select(), nan);
    }

    /** The least and the greatest value other than NaN, or nothing if there is none. */
    public static ValueBuffer rangeOf(ColumnLayout layout, ValueBuffer values) {
        if (!layout.isBinary() && !layout.isFloating() && values.size() > 0) {
            return integerRange(values);
        }
        int min = -1;
        int max = -1;
        for (int i = 0; i < values.size(); i++) {
            if (layout.isNaN(values, i)) {
                continue;
            }
            if (min < 0) {
                min = i;
                max = i;
            } else if (layout.compare(values, i, min) < 0) {
                min = i;
            } else if (layout.compare(values, i, max) > 0) {
                max = i;
            }
        }
        return min < 0 ? values.select() : values.select(min, max);
    }

    static ValueBuffer integerRange(ValueBuffer values) {
        long min = Long.MAX_VALUE;
        long max = Long.MIN_VALUE;
        for (int i = 0; i < values.size(); i++) {
            min = Math.min(min, values.number(i));
            max = Math.max(max, values.number(i));
        }
        ValueBuffer range = new ValueBuffer(false, 2, 0);
        range.add(min);
        range.add(max);
        return range;
    }

    /** The digest of these rows followed by those of the next row group. */
    public ColumnDigest then(ColumnDigest next) {
        ValueBuffer bounds = range.size() == 0 ? range.select() : range.select(0, 1);
        for (int i = 0; i < next.range.size(); i++) {
            bounds.add(next.range, i);
        }
        return new ColumnDigest(
                layout, ValueBuffer.mix(hash, next.hash), nulls + next.nulls, rangeOf(layout, bounds), nan || next.nan);
    }

    public @Nullable ValueBuffer min() {
        return range.size() == 0 ? null : range.select(0);
    }

    public @Nullable ValueBuffer max() {
        return range.size() == 0 ? null : range.select(1);
    }
}
