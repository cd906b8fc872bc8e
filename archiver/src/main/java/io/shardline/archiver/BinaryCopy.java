package io.shardline.archiver;

import io.shardline.archiver.type.BinaryIntegers;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** The rows of a binary {@code COPY TO}. The server sends each in a message of its own. */
public final class BinaryCopy implements AutoCloseable {
    private static final int HEADER_BYTES = 19;
    private static final int TRAILER = -1;
    private static final String QUERY_CANCELED = "57014";

    private final PGConnection connection;
    private final CopyOut copy;
    private long rows;
    private boolean ended;

    public BinaryCopy(Connection connection, String query) throws SQLException {
        this.connection = connection.unwrap(PGConnection.class);
        copy = this.connection.getCopyAPI().copyOut("COPY (" + query + ") TO STDOUT (FORMAT binary)");
    }

    /** A 16-bit count, then each value as a 32-bit length (-1 for NULL) and its bytes. Null after the last row. */
    public byte @Nullable [] next() throws SQLException, IOException {
        if (ended) {
            return null;
        }
        byte[] message = copy.readFromCopy();
        if (message == null) {
            throw new IOException("COPY ended without its trailer");
        }
        byte[] row = rows == 0 ? Arrays.copyOfRange(message, HEADER_BYTES, message.length) : message;
        if (BinaryIntegers.int16(row, 0) != TRAILER) {
            rows++;
            return row;
        }
        if (copy.readFromCopy() != null || copy.getHandledRowCount() != rows) {
            throw new IOException("COPY sent " + rows + " rows but counted " + copy.getHandledRowCount());
        }
        ended = true;
        return null;
    }

    long rows() {
        return rows;
    }

    /** The driver's own cancelCopy leaves unread rows on the connection, which would fail its next user. */
    @Override
    public void close() throws SQLException {
        if (!copy.isActive()) {
            return;
        }
        try {
            connection.cancelQuery();
            while (copy.isActive()) {
                copy.readFromCopy();
            }
        } catch (SQLException e) {
            if (copy.isActive()) {
                // The driver would wait for ever for this COPY to end.
                ((Connection) connection).abort(Runnable::run);
            }
            if (!QUERY_CANCELED.equals(e.getSQLState())) {
                throw e;
            }
        }
    }
}
