package io.shardline.ingest.format;

/**
 * Where a row is in its input: a line, or the row's number where lines would not tell. Millions of positions wait in
 * batches, so each is one long, which is the line itself or the negated row number.
 */
public final class Position {
    private Position() {}

    static long ofRow(long number) {
        return -number;
    }

    /** "Line 7" or "Row 7". */
    public static String describe(long position) {
        return position < 0 ? "Row " + -position : "Line " + position;
    }
}
