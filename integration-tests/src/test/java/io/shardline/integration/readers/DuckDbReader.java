package io.shardline.integration.readers;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;

/** Prints Parquet files as the DuckDB on our own class path reads them, without any of the gateway's settings. */
final class DuckDbReader {
    private DuckDbReader() {}

    public static void main(String[] arguments) throws IOException, SQLException {
        try (RowPrinter out = new RowPrinter(List.of(arguments));
                Connection duckDb = DriverManager.getConnection("jdbc:duckdb:;autoinstall_known_extensions=false");
                Statement sql = duckDb.createStatement()) {
            String from = out.paths().stream().collect(joining("', '", " FROM read_parquet(['", "'])"));
            out.printCounts((name, text) -> count(sql, from + " WHERE " + name + " = '" + text + "'"));
            ResultSet rows = sql.executeQuery("SELECT * EXCLUDE (_shardline), _shardline.*" + from);
            List<String> names = new ArrayList<>();
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                names.add(rows.getMetaData().getColumnLabel(i));
            }
            out.print(names);
            while (rows.next()) {
                List<Object> row = new ArrayList<>();
                for (int i = 1; i <= names.size(); i++) {
                    row.add(plain(rows, i));
                }
                out.print(row);
            }
        }
    }

    private static long count(Statement sql, String from) {
        try (ResultSet count = sql.executeQuery("SELECT count(*)" + from)) {
            count.next();
            return count.getLong(1);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Object plain(ResultSet row, int column) throws IOException, SQLException {
        Object value = row.getObject(column);
        if (value instanceof Array array) {
            List<Object> elements = new ArrayList<>();
            for (ResultSet element = array.getResultSet(); element.next(); ) {
                elements.add(plain(element, 2));
            }
            return elements;
        }
        if (value instanceof Blob blob) {
            return blob.getBinaryStream().readAllBytes();
        }
        return value instanceof Timestamp ? row.getObject(column, LocalDateTime.class) : value;
    }
}
