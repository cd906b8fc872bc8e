package io.shardline.archiver.store;

import java.net.URI;
import java.nio.file.Path;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where an S3 store is. Without keys or a region, the AWS SDK looks in its usual places. The keys are asked for at each
 * request, so they can be rotated.
 *
 * @param pathStyle whether the bucket goes into the path of an {@code endpoint}, and not into its host name
 */
public record S3Settings(
        String bucket,
        String prefix,
        @Nullable URI endpoint,
        @Nullable String region,
        @Nullable Supplier<String> accessKey,
        @Nullable Supplier<String> secretKey,
        Path cacheFolder,
        long cacheBytes,
        boolean pathStyle) {

    public S3Settings {
        if ((accessKey == null) != (secretKey == null)) {
            throw new IllegalArgumentException("Give both an S3 access key and a secret key, or neither");
        }
    }

    /** Uses path-style addresses, which most compatible stores take. */
    public S3Settings(
            String bucket,
            String prefix,
            @Nullable URI endpoint,
            @Nullable String region,
            @Nullable Supplier<String> accessKey,
            @Nullable Supplier<String> secretKey,
            Path cacheFolder,
            long cacheBytes) {
        this(bucket, prefix, endpoint, region, accessKey, secretKey, cacheFolder, cacheBytes, true);
    }

    public S3Settings withPathStyle(boolean wanted) {
        return new S3Settings(bucket, prefix, endpoint, region, accessKey, secretKey, cacheFolder, cacheBytes, wanted);
    }
}
