package io.shardline.archiver.column;

import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** The rows that are encoded together, held by column. A chunk may stop short, and is then NULL in the other rows. */
public final class RowGroup {
    private final Chunk[] chunks;
    private int rows;
    private long bytes;

    private RowGroup(Chunk[] chunks) {
        this.chunks = chunks;
    }

    public static RowGroup of(List<ColumnLayout> layouts) {
        return new RowGroup(
                layouts.stream().map(layout -> new Chunk(layout, 0, 0)).toArray(Chunk[]::new));
    }

    /** An empty group with room for rows like these. */
    public RowGroup another() {
        return new RowGroup(Arrays.stream(chunks)
                .map(chunk -> new Chunk(
                        chunk.layout(),
                        withSlack(chunk.slotCount()),
                        withSlack(chunk.values().byteCount())))
                .toArray(Chunk[]::new));
    }

    private static int withSlack(int size) {
        return size + size / 32;
    }

    public Chunk chunk(int column) {
        return chunks[column];
    }

    /** Counts rows that have been added to all the chunks. */
    public void endRows(int count, long size) {
        rows += count;
        bytes += size;
    }

    public int rows() {
        return rows;
    }

    public long bytes() {
        return bytes;
    }

    /**
     * Sorts stably, with NULLs first. A list column is ignored as a key, which is harmless because the order serves
     * only compression and pruning.
     */
    public void sortBy(int[] columns) {
        List<Chunk> keys = Arrays.stream(columns)
                .mapToObj(this::chunk)
                .filter(chunk -> !chunk.layout().list())
                .toList();
        if (keys.size() == 1
                && keys.get(0).isDense()
                && !keys.get(0).layout().isBinary()
                && !keys.get(0).layout().isFloating()
                && sortByNumber(keys.get(0).values())) {
            return;
        }
        keys.stream()
                .map(RowGroup::byValue)
                .reduce(Comparator::thenComparing)
                .filter(order -> IntStream.range(1, rows).anyMatch(row -> order.compare(row - 1, row) > 0))
                .ifPresent(order -> reorder(IntStream.range(0, rows)
                        .boxed()
                        .sorted(order)
                        .mapToInt(row -> row)
                        .toArray()));
    }

    /** The usual order is by time alone. This returns false if a key and its row's number do not fit one word. */
    private boolean sortByNumber(ValueBuffer keys) {
        int sorted = 1;
        while (sorted < rows && keys.number(sorted - 1) <= keys.number(sorted)) {
            sorted++;
        }
        if (sorted >= rows) {
            return true;
        }
        int rowBits = Integer.SIZE - Integer.numberOfLeadingZeros(rows);
        ValueBuffer range = ColumnDigest.integerRange(keys);
        long least = range.number(0);
        if (Long.numberOfLeadingZeros(range.number(1) - least) <= rowBits) {
            return false;
        }
        long[] order = new long[rows];
        Arrays.setAll(order, row -> (keys.number(row) - least) << rowBits | row);
        Arrays.sort(order);
        reorder(Arrays.stream(order)
                .mapToInt(word -> (int) (word & ((1L << rowBits) - 1)))
                .toArray());
        return true;
    }

    private void reorder(int[] places) {
        Arrays.parallelSetAll(
                chunks,
                column -> chunks[column].isBlank()
                        ? chunks[column]
                        : chunks[column].padTo(rows).select(places));
    }

    private static Comparator<Integer> byValue(Chunk chunk) {
        int[] indexes = chunk.valueIndexes();
        return (a, b) -> indexes[a] < 0 || indexes[b] < 0
                ? Integer.compare(indexes[a], indexes[b])
                : chunk.layout().compare(chunk.values(), indexes[a], indexes[b]);
    }
}
