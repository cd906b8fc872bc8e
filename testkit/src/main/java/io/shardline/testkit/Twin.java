package io.shardline.testkit;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/**
 * Compares a table with a plain table that holds the same rows. In a statement, {@code {t}} stands for the table.
 * Every check throws {@link AssertionError} on a difference.
 */
public record Twin(TestDatabase database, String table, String twin) {
    private static final String PLACEHOLDER = "{t}";

    /** Makes the twin as a copy of the table's columns, defaults, CHECKs and present rows. */
    public static Twin create(TestDatabase database, String table, String twin) {
        database.execute("CREATE TABLE " + twin + " (LIKE " + table + " INCLUDING DEFAULTS INCLUDING CONSTRAINTS);"
                + "INSERT INTO " + twin + " SELECT * FROM " + table);
        return new Twin(database, table, twin);
    }

    /** Both tables hold the same rows. */
    public List<String> assertSameRows() {
        return assertSame("SELECT * FROM {t}");
    }

    /** A query or a write succeeds on both with the same text, in the same order if it has an ORDER BY. */
    public List<String> assertSame(String sql) {
        Answer answer = assertSameAnswer(sql);
        if (answer.sqlState() != null) {
            throw new AssertionError(sql + " failed on both tables: " + answer.message());
        }
        return answer.rows();
    }

    /** Like {@link #assertSame}, but failing on both with the same SQLSTATE is also the same answer. */
    public Answer assertSameAnswer(String sql) {
        try (Connection connection = database.connect()) {
            return assertSameAnswer(connection, sql);
        } catch (SQLException e) {
            throw new TestDatabase.SqlFailure(e);
        }
    }

    /** The same on the caller's session, with its settings and its transaction. */
    public Answer assertSameAnswer(Connection connection, String sql) {
        if (!sql.contains(PLACEHOLDER)) {
            throw new IllegalArgumentException("No " + PLACEHOLDER + " in " + sql);
        }
        Answer actual = Answer.of(connection, sql.replace(PLACEHOLDER, table));
        Answer expected = Answer.of(connection, sql.replace(PLACEHOLDER, twin));
        if (!Objects.equals(actual.sqlState(), expected.sqlState())) {
            throw difference(sql, outcome(actual), outcome(expected));
        }
        boolean ordered = sql.toUpperCase(Locale.ROOT).contains("ORDER BY");
        List<String> got = ordered ? actual.rows() : sorted(actual.rows());
        List<String> wanted = ordered ? expected.rows() : sorted(expected.rows());
        for (int index = 0; index < Math.max(got.size(), wanted.size()); index++) {
            if (index >= got.size() || index >= wanted.size() || !got.get(index).equals(wanted.get(index))) {
                throw difference(sql, row(got, index), row(wanted, index));
            }
        }
        return actual;
    }

    private AssertionError difference(String sql, String got, String wanted) {
        return new AssertionError(sql + "\n  " + table + ": " + got + "\n  " + twin + ": " + wanted);
    }

    private static List<String> sorted(List<String> rows) {
        return rows.stream().sorted().toList();
    }

    private static String outcome(Answer answer) {
        return answer.sqlState() == null ? answer.rows().size() + " rows" : answer.sqlState() + " " + answer.message();
    }

    private static String row(List<String> rows, int index) {
        return rows.size() + " rows; row " + (index + 1) + " is " + (index < rows.size() ? rows.get(index) : "absent");
    }
}
