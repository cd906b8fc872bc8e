package io.shardline.integration.differential;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A generated query, with what SQL leaves open about its answer. Nothing else is left out of the comparison.
 *
 * @param sql has {@code {t}} for the table
 * @param ordered whether its ORDER BY leaves no ties
 * @param cells how to compare the first columns; any others are compared as text
 * @param parts a query for each of its expressions that may fail, alone
 */
record Query(String sql, boolean ordered, List<Cell> cells, List<String> parts) {
    private static final double TOLERANCE = 1e-7;

    enum Cell {
        EXACT,
        /** Stands for several equal values, as a group's key or a maximum does, and may print as any of them. */
        REPRESENTATIVE,
        /** A float whose last digits depend on the order of the rows. */
        ROUNDED
    }

    Query(String sql, boolean ordered, List<Cell> cells) {
        this(sql, ordered, cells, List.of());
    }

    String on(String table) {
        return sql.replace("{t}", table);
    }

    /** The first row that differs. */
    Optional<String> difference(List<String> actual, List<String> expected) {
        List<List<String>> got = canonical(actual);
        List<List<String>> wanted = canonical(expected);
        for (int row = 0; row < Math.max(got.size(), wanted.size()); row++) {
            if (row >= got.size() || row >= wanted.size() || !same(got.get(row), wanted.get(row))) {
                return Optional.of(
                        "row " + (row + 1) + " is " + at(got, row) + ", but the twin's is " + at(wanted, row));
            }
        }
        return Optional.empty();
    }

    private static String at(List<List<String>> rows, int row) {
        return (row < rows.size() ? rows.get(row) : "absent") + " of " + rows.size();
    }

    private boolean same(List<String> got, List<String> wanted) {
        return got.size() == wanted.size()
                && IntStream.range(0, got.size())
                        .allMatch(i -> got.get(i).equals(wanted.get(i))
                                || (cell(i) == Cell.ROUNDED && close(got.get(i), wanted.get(i))));
    }

    private static boolean close(String got, String wanted) {
        if (got.equals("\\N") || wanted.equals("\\N")) {
            return false;
        }
        double expected = Double.parseDouble(wanted);
        return Math.abs(Double.parseDouble(got) - expected) <= TOLERANCE * Math.max(1, Math.abs(expected));
    }

    private Cell cell(int index) {
        return index < cells.size() ? cells.get(index) : Cell.EXACT;
    }

    private List<List<String>> canonical(List<String> rows) {
        Stream<List<String>> canonical = rows.stream().map(this::cellsOf);
        return (ordered ? canonical : canonical.sorted(Comparator.comparing(List::toString))).toList();
    }

    private List<String> cellsOf(String row) {
        List<String> values = new ArrayList<>();
        for (String value : row.replace("\\\\", "\\b").split("(?<!\\\\)\\|", -1)) {
            values.add(
                    cell(values.size()) == Cell.REPRESENTATIVE
                            ? value.replaceAll("(?:\\.0+|(\\.\\d*[1-9])0+)(?!\\d)", "$1")
                                    .replaceFirst("^-0$", "0")
                            : value);
        }
        return values;
    }
}
