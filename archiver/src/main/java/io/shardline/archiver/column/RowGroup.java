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
        Arrays.stream(columns)
                .mapToObj(this::chunk)
                .filter(chunk -> !chunk.layout().list())
                .map(RowGroup::byValue)
                .reduce(Comparator::thenComparing)
                .filter(order -> IntStream.range(1, rows).anyMatch(row -> order.compare(row - 1, row) > 0))
                .ifPresent(this::sort);
    }

    private void sort(Comparator<Integer> order) {
        Integer[] sorted = new Integer[rows];
        Arrays.setAll(sorted, row -> row);
        Arrays.sort(sorted, order);
        int[] places = Arrays.stream(sorted).mapToInt(Integer::intValue).toArray();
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
