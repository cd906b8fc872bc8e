package io.shardline.archiver.store;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.ResponseBytes;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;

/** A store in S3, or in a server that speaks its protocol. Files are read through a local cache. */
public final class S3Store implements Store {
    private static final int ATTEMPTS = 6;

    /** An upload this old has lost its worker. */
    private static final Duration ABANDONED_AFTER = Duration.ofDays(1);

    private final String bucket;
    private final String prefix;
    private final S3Client s3;
    private final S3Uploads uploads;
    private final Workspace workspace;
    private final ReadCache cache;
    private volatile Instant nextUploadSweep = Instant.MIN;

    public S3Store(S3Settings settings) {
        bucket = settings.bucket();
        String bare = settings.prefix().replaceAll("^/+|/+$", "");
        prefix = bare.isEmpty() ? "" : bare + "/";
        s3 = client(settings);
        uploads = new S3Uploads(s3, bucket);
        workspace = new Workspace(settings.cacheFolder());
        cache = new ReadCache(workspace, settings.cacheBytes(), this::download);
    }

    static S3Client client(S3Settings settings) {
        S3ClientBuilder builder = S3Client.builder()
                // We send our own checksums as headers, which more servers take than the SDK's trailers.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false))
                .overrideConfiguration(all -> all.retryStrategy(AwsRetryStrategy.standardRetryStrategy().toBuilder()
                        .maxAttempts(ATTEMPTS)
                        // An answer that is cut short surfaces as XML that cannot be parsed.
                        .retryOnExceptionInstanceOf(SdkClientException.class)
                        .build()));
        if (settings.endpoint() != null) {
            String region = Objects.requireNonNullElse(System.getenv("AWS_REGION"), Region.US_EAST_1.id());
            builder.endpointOverride(settings.endpoint()).forcePathStyle(true).region(Region.of(region));
        }
        if (settings.region() != null) {
            builder.region(Region.of(settings.region()));
        }
        Supplier<String> accessKey = settings.accessKey();
        Supplier<String> secretKey = settings.secretKey();
        if (accessKey != null && secretKey != null) {
            builder.credentialsProvider(() -> AwsBasicCredentials.create(accessKey.get(), secretKey.get()));
        }
        return builder.build();
    }

    @Override
    public Path scratch() throws IOException {
        return workspace.fresh();
    }

    @Override
    public void put(String key, Path scratch) throws IOException {
        try {
            uploads.put(remote(key), scratch);
        } catch (SdkException | UncheckedIOException e) {
            throw failure("write", key, e);
        } finally {
            cache.evict(key);
            Files.deleteIfExists(scratch);
        }
        Instant now = Instant.now();
        if (now.isAfter(nextUploadSweep)) {
            nextUploadSweep = now.plus(ABANDONED_AFTER);
            uploads.abortStartedBefore(prefix, now.minus(ABANDONED_AFTER));
        }
    }

    @Override
    public LocalFile open(String key) throws IOException {
        return cache.open(key);
    }

    private void download(String key, Path target) throws IOException {
        GetObjectResponse response =
                call("read", key, () -> s3.getObject(get -> get.bucket(bucket).key(remote(key)), target));
        checkWhole(key, response, Files.size(target));
    }

    /** An answer cut within its headers looks like a complete one without a body. */
    private void checkWhole(String key, GetObjectResponse response, long received) throws IOException {
        if (!Objects.equals(response.contentLength(), received)) {
            throw new IOException("Cannot read " + describe() + key + ": the answer was cut short");
        }
    }

    @Override
    public void write(String key, byte[] small) throws IOException {
        put(key, Files.write(scratch(), small));
    }

    @Override
    public Optional<byte[]> read(String key) throws IOException {
        try {
            ResponseBytes<GetObjectResponse> object = call(
                    "read",
                    key,
                    () -> s3.getObjectAsBytes(get -> get.bucket(bucket).key(remote(key))));
            checkWhole(key, object.response(), object.asByteArrayUnsafe().length);
            return Optional.of(object.asByteArrayUnsafe());
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    @Override
    public void delete(String key) throws IOException {
        call(
                "delete",
                key,
                () -> s3.deleteObject(delete -> delete.bucket(bucket).key(remote(key))));
        cache.evict(key);
    }

    @Override
    public List<String> list(String start) throws IOException {
        return call(
                "list",
                start,
                () -> s3.listObjectsV2Paginator(list -> list.bucket(bucket).prefix(prefix + start)).contents().stream()
                        .filter(object -> !object.key().endsWith("/")) // the "folders" that consoles make
                        .map(object -> object.key().substring(prefix.length()))
                        .sorted()
                        .toList());
    }

    @Override
    public Set<String> cached() {
        return cache.keys();
    }

    @Override
    public void evict(String key) {
        cache.evict(key);
    }

    @Override
    public String describe() {
        return "s3://" + bucket + "/" + prefix;
    }

    @Override
    public void close() {
        s3.close();
        workspace.close();
    }

    private String remote(String key) {
        return prefix + Keys.checked(key);
    }

    private <T> T call(String verb, String key, Supplier<T> request) throws IOException {
        try {
            return request.get();
        } catch (SdkException | UncheckedIOException e) {
            throw failure(verb, key, e);
        }
    }

    private IOException failure(String verb, String key, RuntimeException cause) {
        return cause instanceof NoSuchKeyException
                ? new NoSuchFileException(key, null, "not in the store " + describe())
                : new IOException("Cannot " + verb + " " + describe() + key + ": " + cause.getMessage(), cause);
    }
}
