package io.shardline.bench.lab;

import java.util.List;
import java.util.stream.IntStream;

/** A figure counts only if the work behind it was right. */
public final class Check {
    private static final double FLOAT_SUM_TOLERANCE = 1e-9;

    private Check() {}

    public static void equal(String what, long actual, long expected) {
        if (actual != expected) {
            throw new IllegalStateException(what + ": " + actual + " instead of " + expected);
        }
    }

    /** Fails unless the rows are equal, and in the same order if the query has an ORDER BY. Float sums may differ in their last digits. */
    public static void sameRows(String sql, List<String> actual, List<String> expected) {
        equal("Rows of " + sql, actual.size(), expected.size());
        boolean ordered = sql.contains("ORDER BY");
        List<String> got = ordered ? actual : actual.stream().sorted().toList();
        List<String> wanted = ordered ? expected : expected.stream().sorted().toList();
        for (int row = 0; row < got.size(); row++) {
            if (!got.get(row).equals(wanted.get(row)) && !close(got.get(row), wanted.get(row))) {
                throw new IllegalStateException(sql + " gave " + got.get(row) + " instead of " + wanted.get(row));
            }
        }
    }

    private static boolean close(String actual, String expected) {
        String[] got = actual.split("\\|", -1);
        String[] wanted = expected.split("\\|", -1);
        return got.length == wanted.length
                && IntStream.range(0, got.length).allMatch(i -> got[i].equals(wanted[i]) || sameSum(got[i], wanted[i]));
    }

    private static boolean sameSum(String actual, String expected) {
        String fraction = "-?\\d+\\.\\d+";
        boolean hasAllDigits = Math.max(actual.length(), expected.length()) >= 16;
        return hasAllDigits
                && actual.matches(fraction + "|-?\\d+")
                && expected.matches(fraction + "|-?\\d+")
                && (actual + expected).contains(".")
                && Math.abs(Double.parseDouble(actual) / Double.parseDouble(expected) - 1) < FLOAT_SUM_TOLERANCE;
    }
}
