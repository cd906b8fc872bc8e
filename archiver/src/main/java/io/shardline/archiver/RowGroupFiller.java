package io.shardline.archiver;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.RowGroup;
import io.shardline.archiver.parquet.GroupWriter;
import io.shardline.archiver.type.BinaryIntegers;
import io.shardline.archiver.type.ColumnMapping;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/** Gathers rows into row groups, and hands each full one to the writer. */
public final class RowGroupFiller {
    private static final int GROUP_ROWS = 1 << 17;

    /** An export holds two groups, one filling and one being encoded. */
    private static final long GROUP_BYTES =
            Math.min(48 << 20, Runtime.getRuntime().maxMemory() / 16);

    private static final int REPORT_BYTES = 256 << 10;

    private final FileSpec spec;
    private final GroupWriter writer;
    private final ColumnMapping[] mappings;
    private final PartitionTally tally;
    private final LongConsumer onBytes;
    private final BitSet unfit = new BitSet();
    private RowGroup group;
    private long unreported;

    RowGroupFiller(
            FileSpec spec, GroupWriter writer, ColumnMapping[] mappings, PartitionTally tally, LongConsumer onBytes) {
        this.spec = spec;
        this.tally = tally;
        this.writer = writer;
        this.mappings = mappings;
        this.onBytes = onBytes;
        group = writer.newGroup();
    }

    /**
     * Adds the rows of a query, and counts them. The session may be in a transaction. It must have ISO dates, postgres
     * intervals, UTC, {@code extra_float_digits} 3 and hex bytea.
     *
     * @param expressions SQL for each column
     * @param source SQL after FROM; may hold WHERE and ORDER BY
     */
    public long addQuery(Connection connection, List<String> expressions, String source)
            throws IOException, SQLException {
        String query = IntStream.range(0, mappings.length)
                .mapToObj(i -> mappings[i].select(expressions.get(i)))
                .collect(joining(", ", "SELECT ", " FROM " + source));
        try (BinaryCopy rows = new BinaryCopy(connection, query)) {
            boolean more = true;
            while (more) {
                more = addNext(rows);
            }
            return rows.rows();
        }
    }

    /**
     * Adds those rows of an archive file that are within the new file's range, value by value as they are stored.
     *
     * @param ids the id to use for each column of that file, in order
     * @throws FormMismatchException if a value would have to be converted, or a default filled in
     */
    public void addFile(Path file, List<Integer> ids) throws IOException {
        addFile(file, ids, new BitSet());
    }

    /** Leaves out the rows with these numbers too. */
    void addFile(Path file, List<Integer> ids, BitSet leftOut) throws IOException {
        KeyColumn.Span span = requireNonNull(spec.key()).between(spec.from(), spec.to());
        try (ArchiveFile archive = ArchiveFile.open(file)) {
            archive.requireIds(ids);
            int[] places = IntStream.range(0, mappings.length)
                    .map(column -> placeIn(archive.info(), ids, column))
                    .toArray();
            long first = 0;
            for (int source = 0; source < archive.groups(); first += archive.rows(source++)) {
                long before = first;
                int[] rows = IntStream.of(archive.rowsIn(source, ids, span))
                        .filter(row -> leftOut.isEmpty() || !leftOut.get(Math.toIntExact(before + row)))
                        .toArray();
                addGroup(archive, source, places, rows);
            }
        }
    }

    /** Returns the columns that hold a value which their mapping cannot. If there are any, the file is not whole. */
    BitSet finish() throws IOException {
        onBytes.accept(unreported);
        write(false);
        return unfit;
    }

    /** Where a file has this column, or -1 if its rows are all NULL there. */
    private int placeIn(FileInfo file, List<Integer> ids, int column) {
        ColumnSpec wanted = spec.columns().get(column);
        int place = ids.indexOf(wanted.id());
        if (file.rows() == 0 || (place < 0 && wanted.missing() == null)) {
            return -1;
        }
        if (place < 0 || !file.columns().get(place).type().equals(wanted.type())) {
            throw new FormMismatchException(wanted.name());
        }
        boolean storedAsText = file.columns().get(place).form() == FileColumn.Form.TEXT;
        if (storedAsText == mappings[column].equals(ColumnMapping.TEXT)) {
            return place;
        }
        if (!storedAsText) {
            throw new FormMismatchException(wanted.name());
        }
        unfit.set(column);
        return -1;
    }

    private void addGroup(ArchiveFile archive, int source, int[] places, int[] rows) throws IOException {
        if (rows.length == 0 || !unfit.isEmpty()) {
            return;
        }
        Chunk[] chunks = new Chunk[places.length];
        long size = 0;
        for (int column = 0; column < places.length; column++) {
            if (places[column] >= 0) {
                chunks[column] = archive.read(source, places[column]);
                size += chunks[column].values().byteCount() + (long) Long.BYTES * chunks[column].slotCount();
            }
        }
        size = size * rows.length / archive.rows(source);
        makeRoom(rows.length, size);
        for (int column = 0; column < places.length; column++) {
            if (places[column] >= 0) {
                group.chunk(column).addRows(chunks[column], rows);
            } else {
                group.chunk(column).addSlots(Chunk.NULL, rows.length);
            }
        }
        group.endRows(rows.length, size);
        onBytes.accept(size);
    }

    /** This is a method of its own, so that nothing holds a huge row while the next one arrives. */
    private boolean addNext(BinaryCopy rows) throws IOException, SQLException {
        byte[] row = rows.next();
        if (row == null) {
            return false;
        }
        unreported += row.length;
        if (unreported >= REPORT_BYTES) {
            onBytes.accept(unreported);
            unreported = 0;
        }
        int size = row.length + Integer.BYTES * mappings.length;
        makeRoom(1, size);
        split(row);
        group.endRows(1, size);
        return true;
    }

    private void makeRoom(int rows, long size) throws IOException {
        if (group.rows() > 0 && (group.rows() + rows > GROUP_ROWS || group.bytes() + size > GROUP_BYTES)) {
            boolean ordinary = size / rows <= GROUP_BYTES / 4;
            write(ordinary);
            group = ordinary ? group.another() : writer.newGroup();
        }
    }

    /**
     * Once a value does not fit its column's type, the remaining rows are read but not written, to find all such
     * columns at once.
     */
    private void write(boolean inBackground) throws IOException {
        if (unfit.isEmpty()) {
            tally.add(group);
            writer.write(group, inBackground);
        }
    }

    private void split(byte[] row) throws IOException {
        int at = Short.BYTES;
        for (int column = 0; column < mappings.length; column++) {
            int length = BinaryIntegers.int32(row, at);
            at += Integer.BYTES;
            if (length < 0) {
                group.chunk(column).addNull();
            } else {
                if (!mappings[column].read(row, at, length, group.chunk(column))) {
                    unfit.set(column);
                }
                at += length;
            }
        }
        if (at != row.length) {
            throw new IOException("COPY sent more than the " + mappings.length + " columns asked for");
        }
    }
}
