package io.shardline.archiver;

import io.shardline.archiver.column.RowGroup;
import io.shardline.archiver.type.ColumnMapping;
import io.shardline.archiver.type.Wire;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.function.LongConsumer;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** The rows of a binary {@code COPY TO}. The server sends each in a message of its own. */
final class BinaryCopy implements AutoCloseable {
    private static final int HEADER_BYTES = 19;
    private static final byte[] NO_ROW = {};
    private static final int TRAILER = -1;
    private static final int REPORT_BYTES = 256 << 10;
    private static final String QUERY_CANCELED = "57014";

    private final PGConnection connection;
    private final CopyOut copy;
    private final LongConsumer onBytes;
    private byte[] row = NO_ROW;
    private int start;
    private long rows;
    private long unreported;

    BinaryCopy(Connection connection, String query, LongConsumer onBytes) throws SQLException {
        this.connection = connection.unwrap(PGConnection.class);
        this.onBytes = onBytes;
        copy = this.connection.getCopyAPI().copyOut("COPY (" + query + ") TO STDOUT (FORMAT binary)");
    }

    boolean next() throws SQLException, IOException {
        // A huge row must not be held while the next one arrives.
        row = NO_ROW;
        byte[] message = copy.readFromCopy();
        if (message == null) {
            throw new IOException("COPY ended without its trailer");
        }
        row = message;
        start = rows == 0 ? HEADER_BYTES : 0;
        boolean last = Wire.int16(row, start) == TRAILER;
        unreported += row.length;
        if (last || unreported >= REPORT_BYTES) {
            onBytes.accept(unreported);
            unreported = 0;
        }
        if (!last) {
            rows++;
        } else if (copy.readFromCopy() != null || copy.getHandledRowCount() != rows) {
            throw new IOException("COPY sent " + rows + " rows but counted " + copy.getHandledRowCount());
        }
        return !last;
    }

    int rowBytes() {
        return row.length;
    }

    long rows() {
        return rows;
    }

    /** Adds the row to the group, and marks the columns whose value does not fit. */
    void readRow(ColumnMapping[] mappings, RowGroup group, BitSet unfit) throws IOException {
        byte[] bytes = row;
        int at = start + Short.BYTES;
        for (int column = 0; column < mappings.length; column++) {
            int length = Wire.int32(bytes, at);
            at += Integer.BYTES;
            if (length < 0) {
                group.chunk(column).addNull();
            } else {
                if (!mappings[column].read(bytes, at, length, group.chunk(column))) {
                    unfit.set(column);
                }
                at += length;
            }
        }
        if (at != bytes.length) {
            throw new IOException("COPY sent more than the " + mappings.length + " columns asked for");
        }
    }

    /** The driver's own cancelCopy leaves unread rows on the connection, which would fail its next user. */
    @Override
    public void close() throws SQLException {
        if (!copy.isActive()) {
            return;
        }
        connection.cancelQuery();
        try {
            while (copy.readFromCopy() != null) {
                rows++;
            }
        } catch (SQLException e) {
            if (!QUERY_CANCELED.equals(e.getSQLState())) {
                throw e;
            }
        }
    }
}
