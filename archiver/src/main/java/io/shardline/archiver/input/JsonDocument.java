package io.shardline.archiver.input;

/** A string that its Parquet file marks as JSON. */
public record JsonDocument(String text) {
    @Override
    public String toString() {
        return text;
    }
}
