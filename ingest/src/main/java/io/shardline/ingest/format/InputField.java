package io.shardline.ingest.format;

/**
 * A column that the input may give.
 *
 * @param type that of the column, or of its elements if it is an array
 */
public record InputField(String name, Type type, boolean array) {
    /** The types whose values files write in other ways than PostgreSQL does. */
    public enum Type {
        INTEGER,
        FRACTIONAL,
        DATE,
        TIMESTAMP,
        INTERVAL,
        JSON,
        BYTEA,
        OTHER
    }

    boolean isNumber() {
        return !array && (type == Type.INTEGER || type == Type.FRACTIONAL);
    }
}
