package io.shardline.query.rules;

/** What a collation lets DuckDB do, which compares text by its bytes. */
public enum Collation {
    /** The text is not from a column: it takes its neighbour's collation, or else the database's. */
    DEFAULT,
    /** Orders by code point. */
    BYTEWISE,
    /** Only equal bytes are equal, but the order is its own. */
    DETERMINISTIC,
    NONDETERMINISTIC;

    Collation with(Collation other) {
        return compareTo(other) >= 0 ? this : other;
    }
}
