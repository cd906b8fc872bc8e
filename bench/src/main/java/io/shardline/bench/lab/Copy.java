package io.shardline.bench.lab;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** Plain COPY, the baseline of most paths. Each method returns the number of rows. */
public final class Copy {
    private Copy() {}

    public static long fromFile(Connection connection, String table, Path csv) throws IOException, SQLException {
        try (InputStream in = Files.newInputStream(csv)) {
            return api(connection).copyIn("COPY " + table + " FROM STDIN (FORMAT csv, HEADER)", in);
        }
    }

    public static long toFile(Connection connection, String query, Path csv) throws IOException, SQLException {
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(csv), 1 << 16)) {
            return api(connection).copyOut("COPY (" + query + ") TO STDOUT (FORMAT csv, HEADER)", out);
        }
    }

    public static long toNowhere(Connection connection, String table) throws IOException, SQLException {
        return api(connection).copyOut("COPY " + table + " TO STDOUT (FORMAT binary)", OutputStream.nullOutputStream());
    }

    private static CopyManager api(Connection connection) throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }
}
