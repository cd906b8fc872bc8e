package io.shardline.archiver.parquet;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.parquet.ZstdPages.Compressed;
import io.shardline.archiver.parquet.ZstdPages.Effort;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/** Turns one chunk into compressed pages, in the encoding that does best on a sample of it. */
final class ChunkEncoder {
    /** Pages are kept small, so that a reader that wants few rows can skip the pages around them. */
    private static final int PAGE_SLOTS = 1 << 14;

    private static final int PAGE_BYTES = 4 << 20;
    private static final int SAMPLE = 1 << 13;

    /** Encodings are tried from the fastest to read to the slowest, so a later one must be this much smaller to win. */
    private static final double WORTHWHILE = 0.97;

    private final Chunk chunk;
    private final ColumnLayout layout;
    private final ValueBuffer values;

    private final @Nullable Dictionary dictionary;
    private @Nullable Compressed dictionaryPage;
    private final EncodingScheme scheme;

    /** For the values themselves, whether they are in the dictionary or in the data pages. */
    private final Effort effort;

    record Page(Compressed data, int slots, int rows) {}

    /** The part of the chunk that makes one page. */
    private record Stretch(int firstSlot, int endSlot, int firstValue, int endValue, int rows) {}

    /** Follows {@code earlier}, the choice for a previous row group, where it can. */
    ChunkEncoder(Chunk chunk, ValueBuffer hashes, @Nullable EncodingScheme earlier) throws IOException {
        this.chunk = chunk;

        layout = chunk.layout();
        values = chunk.values();
        boolean tryDictionary =
                layout.physical() != PrimitiveTypeName.BOOLEAN && (earlier == null || earlier.usesDictionary());
        dictionary = tryDictionary ? Dictionary.of(values, hashes).orElse(null) : null;
        effort = layout.isBinary() ? ZstdPages.effortFor(distinct()) : Effort.NUMBERS;
        if (values.size() == 0) {
            scheme = EncodingScheme.PLAIN;
        } else if (earlier != null && earlier.usesDictionary() == (dictionary != null)) {
            scheme = earlier;
        } else {
            scheme = choose();
        }
    }

    EncodingScheme scheme() {
        return scheme;
    }

    /** Returns values among which each of the chunk's occurs at least once. */
    ValueBuffer distinct() {
        return dictionary == null ? values : dictionary.entries();
    }

    private EncodingScheme choose() throws IOException {
        List<EncodingScheme> candidates = new ArrayList<>();
        if (dictionary != null) {
            candidates.addAll(List.of(EncodingScheme.DICTIONARY, EncodingScheme.ALIGNED_DICTIONARY));
        }
        // A sample of strings says little about the repeats among all of them, which the dictionary has counted.
        if (dictionary == null || !layout.isBinary()) {
            candidates.addAll(EncodingScheme.direct(layout));
        }
        EncodingScheme best = candidates.get(0);
        if (candidates.size() == 1 || values.size() < SAMPLE) {
            return best;
        }
        int from = (values.size() - SAMPLE) / 2;
        double least = Double.MAX_VALUE;
        for (EncodingScheme candidate : candidates) {
            Compressed sample = ZstdPages.compress(encode(candidate, from, from + SAMPLE), effortOf(candidate));
            double size = (double) sample.bytes().size() * values.size() / SAMPLE;
            if (candidate.usesDictionary() && !layout.isBinary()) {
                size += (double) dictionaryPage().bytes().size();
            }
            if (size < least * WORTHWHILE) {
                least = size;
                best = candidate;
            }
        }
        return best;
    }

    Compressed dictionaryPage() throws IOException {
        if (dictionaryPage == null) {
            ValueBuffer entries = distinct();
            dictionaryPage = ZstdPages.compress(Encoders.plain(layout, entries, 0, entries.size()), effort);
        }
        return dictionaryPage;
    }

    List<Page> dataPages() {
        return cut().parallelStream().map(this::page).toList();
    }

    private List<Stretch> cut() {
        if (chunk.isBlank()) {
            return List.of(new Stretch(0, chunk.slotCount(), 0, 0, chunk.slotCount()));
        }
        List<Stretch> pages = new ArrayList<>();
        boolean strings = effortOf(scheme) != Effort.NUMBERS;
        for (int slot = 0, value = 0; slot < chunk.slotCount(); ) {
            int firstSlot = slot;
            int firstValue = value;
            int rows = 0;
            if (chunk.isDense() && !strings) {
                rows = Math.min(PAGE_SLOTS, chunk.slotCount() - slot);
                slot += rows;
                value += rows;
            }
            for (; slot < chunk.slotCount(); slot++) {
                if (chunk.startsRow(slot)) {
                    if (strings
                            ? values.start(value) - values.start(firstValue) >= PAGE_BYTES
                            : slot - firstSlot >= PAGE_SLOTS) {
                        break;
                    }
                    rows++;
                }
                value += chunk.hasValue(slot) ? 1 : 0;
            }
            pages.add(new Stretch(firstSlot, slot, firstValue, value, rows));
        }
        return pages;
    }

    private Page page(Stretch stretch) {
        try {
            List<ByteBuffer> parts = new ArrayList<>(Encoders.levels(chunk, stretch.firstSlot, stretch.endSlot));
            parts.addAll(encode(scheme, stretch.firstValue, stretch.endValue));
            return new Page(
                    ZstdPages.compress(parts, effortOf(scheme)), stretch.endSlot - stretch.firstSlot, stretch.rows);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Effort effortOf(EncodingScheme candidate) {
        return candidate.usesDictionary() ? Effort.NUMBERS : effort;
    }

    private List<ByteBuffer> encode(EncodingScheme candidate, int from, int to) throws IOException {
        return switch (candidate) {
            case PLAIN -> Encoders.plain(layout, values, from, to);
            case DELTA -> Encoders.delta(layout, values, from, to);

            case DELTA_LENGTH -> Encoders.deltaLength(values, from, to);
            case DICTIONARY, ALIGNED_DICTIONARY -> {
                Dictionary ids = Objects.requireNonNull(dictionary);
                boolean pad = candidate == EncodingScheme.ALIGNED_DICTIONARY && ids.width() <= 16;
                yield Encoders.dictionaryIds(
                        ids.ids(), pad ? Integer.highestOneBit(2 * ids.width() - 1) : ids.width(), from, to);
            }
        };
    }
}
