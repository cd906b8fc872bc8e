package io.shardline.archiver.column;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * One column of one row group, in memory. It has a slot for each row, or for each element of a list. A slot holds
 * Parquet's definition level, plus {@link #CONTINUES} if it does not start a row; slots that are not NULL have a value.
 */
public final class Chunk {
    public static final int NULL = 0;
    public static final int EMPTY_LIST = 1;
    public static final int NULL_ELEMENT = 2;
    public static final int ELEMENT = 3;
    public static final int DEFINITION_MASK = 3;
    public static final int CONTINUES = 4;

    private final ColumnLayout layout;
    private final ValueBuffer values;
    private byte[] slots;
    private int slotCount;

    public Chunk(ColumnLayout layout, int expectedSlots, int expectedBytes) {
        this.layout = layout;
        values = new ValueBuffer(layout.isBinary(), expectedSlots, expectedBytes);
        slots = new byte[expectedSlots];
    }

    public ColumnLayout layout() {
        return layout;
    }

    public ValueBuffer values() {
        return values;
    }

    public void addNull() {
        addSlot(NULL);
    }

    public void addSlot(int slot) {
        if (slotCount == slots.length) {
            slots = Arrays.copyOf(slots, ValueBuffer.grown(slotCount));
        }
        slots[slotCount++] = (byte) slot;
    }

    public void addSlots(int slot, int count) {
        if (count > slots.length - slotCount) {
            slots = Arrays.copyOf(slots, ValueBuffer.grown(slotCount + count));
        }
        Arrays.fill(slots, slotCount, slotCount + count, (byte) slot);
        slotCount += count;
    }

    /** Adds NULLs until a chunk that is no list has this many rows. A side column is filled only where it has values. */
    public Chunk padTo(int rows) {
        if (slotCount < rows) {
            addSlots(NULL, rows - slotCount);
        }
        return this;
    }

    /** Takes back all that was added since the chunk had these counts. */
    public void truncate(int slotsKept, int valuesKept) {
        slotCount = slotsKept;
        values.truncate(valuesKept);
    }

    /** Whether every row is NULL, as is usual in a side column. */
    public boolean isBlank() {
        return !layout.list() && values.size() == 0;
    }

    /** A copy whose fixed-length decimals have lost the leading bytes that only repeat the sign. */
    public Chunk cutTo(ColumnLayout narrower) {
        Chunk cut = new Chunk(narrower, 0, values.size() * narrower.fixedBytes());
        cut.slots = slots;
        cut.slotCount = slotCount;
        for (int i = 0; i < values.size(); i++) {
            cut.values.add(values.bytes(), values.end(i) - narrower.fixedBytes(), narrower.fixedBytes());
        }
        return cut;
    }

    public int slotCount() {
        return slotCount;
    }

    public int slot(int index) {
        return slots[index];
    }

    public boolean hasValue(int index) {
        return (slots[index] & DEFINITION_MASK) == layout.present();
    }

    public boolean startsRow(int index) {
        return slots[index] < CONTINUES;
    }

    /** Whether each slot is a row with a value: the common case, in which slots need no looking at. */
    public boolean isDense() {
        return !layout.list() && slotCount == values.size();
    }

    /** For each slot, the index of its value, or -1. */
    int[] valueIndexes() {
        int[] indexes = new int[slotCount];
        int next = 0;
        for (int i = 0; i < slotCount; i++) {
            indexes[i] = hasValue(i) ? next++ : -1;
        }
        return indexes;
    }

    /** A copy of some of the rows, in the given order. */
    public Chunk select(int[] rows) {
        Chunk result = new Chunk(layout, rows.length, 0);
        result.addRows(this, rows);
        return result;
    }

    /** Adds some rows of a chunk that has the same layout, in the given order. */
    public void addRows(Chunk source, int[] rows) {
        if (source.isBlank()) {
            addSlots(NULL, rows.length);
            return;
        }
        if (source.isDense()) {
            addSlots(layout.present(), rows.length);
            values.addAll(source.values, rows);
            return;
        }
        if (!layout.list()) {
            int[] indexes = source.valueIndexes();
            int[] taken = new int[rows.length];
            int count = 0;
            for (int row : rows) {
                addSlot(source.slots[row]);
                taken[count] = indexes[row];
                count += source.slots[row];
            }
            values.addAll(source.values, Arrays.copyOf(taken, count));
            return;
        }
        int[] firstSlots = source.firstSlots();
        int[] indexes = source.valueIndexes();
        values.reserve((int) ((long) source.values.byteCount() * rows.length / (firstSlots.length - 1)));
        for (int row : rows) {
            for (int i = firstSlots[row]; i < firstSlots[row + 1]; i++) {
                addSlot(source.slots[i]);
                if (indexes[i] >= 0) {
                    values.add(source.values, indexes[i]);
                }
            }
        }
    }

    /** The first slot of each row, and then the number of slots. */
    private int[] firstSlots() {
        return IntStream.rangeClosed(0, slotCount)
                .filter(slot -> slot == slotCount || startsRow(slot))
                .toArray();
    }
}
