package io.shardline.lifecycle.ingest.read;

/** A column that the input may give. */
public record Field(String name, Syntax syntax) {
    /** How a JSON value becomes this column's text. */
    public enum Syntax {
        SCALAR,
        ARRAY,
        JSON,
        JSON_ARRAY
    }
}
