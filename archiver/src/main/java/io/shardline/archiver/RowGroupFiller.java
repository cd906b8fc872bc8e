package io.shardline.archiver;

import io.shardline.archiver.column.RowGroup;
import io.shardline.archiver.parquet.GroupWriter;
import io.shardline.archiver.type.BinaryIntegers;
import io.shardline.archiver.type.ColumnMapping;
import java.io.IOException;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.function.LongConsumer;

/** Gathers rows into row groups, and hands each full one to the writer. */
final class RowGroupFiller {
    private static final int GROUP_ROWS = 1 << 17;

    /** An export holds two groups, one filling and one being encoded. */
    private static final long GROUP_BYTES =
            Math.min(48 << 20, Runtime.getRuntime().maxMemory() / 16);

    private static final int REPORT_BYTES = 256 << 10;

    private final GroupWriter writer;
    private final ColumnMapping[] mappings;
    private final LongConsumer onBytes;
    private final BitSet unfit = new BitSet();
    private RowGroup group;
    private long unreported;

    RowGroupFiller(GroupWriter writer, ColumnMapping[] mappings, LongConsumer onBytes) {
        this.writer = writer;
        this.mappings = mappings;
        this.onBytes = onBytes;
        group = writer.newGroup();
    }

    /** Returns the columns that hold a value which their mapping cannot. If there are any, the file is not whole. */
    BitSet addAll(BinaryCopy rows) throws IOException, SQLException {
        boolean more = true;
        while (more) {
            more = addNext(rows);
        }
        onBytes.accept(unreported);
        write(false);
        return unfit;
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
        if (group.rows() == GROUP_ROWS || (group.rows() > 0 && group.bytes() + size > GROUP_BYTES)) {
            boolean ordinary = size <= GROUP_BYTES / 4;
            write(ordinary);
            group = ordinary ? group.another() : writer.newGroup();
        }
        split(row);
        group.endRow(size);
        return true;
    }

    /**
     * Once a value does not fit its column's type, the remaining rows are read but not written, to find all such
     * columns at once.
     */
    private void write(boolean inBackground) throws IOException {
        if (unfit.isEmpty()) {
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
