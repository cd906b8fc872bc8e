package io.shardline.archiver.store;

import java.net.URI;
import java.nio.file.Path;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where an S3 store is. Without keys or a region, the AWS SDK looks in its usual places. The keys are asked for at each
 * request, so they can be rotated.
 */
public record S3Settings(
        String bucket,
        String prefix,
        @Nullable URI endpoint,
        @Nullable String region,
        @Nullable Supplier<String> accessKey,
        @Nullable Supplier<String> secretKey,
        Path cacheFolder,
        long cacheBytes) {

    public S3Settings {
        if ((accessKey == null) != (secretKey == null)) {
            throw new IllegalArgumentException("Give both an S3 access key and a secret key, or neither");
        }
    }
}
