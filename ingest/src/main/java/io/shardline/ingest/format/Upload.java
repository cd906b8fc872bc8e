package io.shardline.ingest.format;

import java.io.InputStream;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of an input.
 *
 * @param length how many are announced, or -1
 * @param file a file that holds them, which spares Parquet its temporary copy
 */
public record Upload(
        InputStream bytes, long length, @Nullable Path file) {
    public static Upload of(InputStream bytes) {
        return new Upload(bytes, -1, null);
    }

    public Upload through(InputStream filter) {
        return new Upload(filter, length, file);
    }
}
