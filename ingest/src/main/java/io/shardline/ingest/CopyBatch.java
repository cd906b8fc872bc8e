package io.shardline.ingest;

import io.shardline.archiver.text.TextBuffer;
import io.shardline.catalog.sql.Sql;
import io.shardline.ingest.format.InputRow;
import java.sql.SQLException;
import java.util.Arrays;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Rows in COPY's text format, each with its position in the input. */
final class CopyBatch {
    /** Messages are small enough that the server starts on the rows while the rest is sent. */
    private static final int MESSAGE_BYTES = 64 << 10;

    private final TextBuffer text = new TextBuffer();
    private long[] positions = new long[16];
    private int[] starts = new int[16];
    private int rows;

    void add(InputRow row, int fields) {
        if (rows == positions.length) {
            positions = Arrays.copyOf(positions, 2 * rows);
            starts = Arrays.copyOf(starts, 2 * rows);
        }
        positions[rows] = row.position();
        starts[rows++] = text.length();
        for (int field = 0; field < fields; field++) {
            String value = row.value(field);
            if (value == null) {
                text.ascii('\\');
                text.ascii('N');
            } else {
                text.copyEscaped(value);
            }
            text.ascii(field == fields - 1 ? '\n' : '\t');
        }
    }

    int rows() {
        return rows;
    }

    int bytes() {
        return text.length();
    }

    long position(int row) {
        return positions[row];
    }

    void copy(Sql sql, String statement, int from, int to) {
        int end = to == rows ? text.length() : starts[to];
        sql.jdbc(connection -> {
            CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn(statement);
            try {
                for (int at = starts[from]; at < end; at += MESSAGE_BYTES) {
                    copy.writeToCopy(text.array(), at, Math.min(MESSAGE_BYTES, end - at));
                }
                return copy.endCopy();
            } catch (SQLException e) {
                if (copy.isActive()) {
                    connection.abort(Runnable::run);
                }
                throw e;
            }
        });
    }
}
