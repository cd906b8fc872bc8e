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
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.ResponseBytes;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.services.s3.model.S3Object;

/** A store in S3, or in a server that speaks its protocol. Files are read through a local cache. */
public final class S3Store implements Store {
    /** An unfinished upload of this age is taken to belong to a worker that died. */
    private static final Duration ABANDONED_AFTER = Duration.ofDays(1);

    private final String bucket;
    private final String prefix;
    private final S3Client s3;
    private final S3Uploads uploads;
    private final S3Downloads downloads;
    private final ColdObjects cold;
    private final Workspace workspace;
    private final ReadCache cache;
    private volatile Instant nextUploadSweep = Instant.MIN;

    /** What we ask of the store, each with the permission that it takes. */
    private enum Action {
        READ("read", "s3:GetObject"),
        WRITE("write", "s3:PutObject"),
        DELETE("delete", "s3:DeleteObject"),
        LIST("list", "s3:ListBucket"),
        ABORT("clear an unfinished upload of", "s3:AbortMultipartUpload and s3:ListBucketMultipartUploads");

        final String verb;
        final String permission;

        Action(String verb, String permission) {
            this.verb = verb;
            this.permission = permission;
        }
    }

    private interface Request<T> {
        T get() throws IOException;
    }

    public S3Store(S3Settings settings) {
        this(settings, S3Clients.of(settings));
    }

    S3Store(S3Settings settings, S3Client client) {
        bucket = settings.bucket();
        String bare = settings.prefix().replaceAll("^/+|/+$", "");
        prefix = bare.isEmpty() ? "" : bare + "/";
        s3 = client;
        cold = new ColdObjects(s3, bucket);
        uploads = new S3Uploads(s3, bucket);
        downloads = new S3Downloads(s3, bucket);
        workspace = new Workspace(settings.cacheFolder());
        cache = new ReadCache(workspace, settings.cacheBytes());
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
            throw failure(Action.WRITE, key, e);
        } finally {
            cache.evict(key);
            Files.deleteIfExists(scratch);
        }
        abortOldUploadsBeside(key);
    }

    /**
     * A key's first folder is the installation's own. The rest of the bucket, and of the prefix, may belong to someone
     * else.
     */
    private void abortOldUploadsBeside(String key) {
        String ownFolder = key.substring(0, key.indexOf('/') + 1);
        Instant now = Instant.now();
        if (!ownFolder.isEmpty() && now.isAfter(nextUploadSweep)) {
            nextUploadSweep = now.plus(ABANDONED_AFTER);
            uploads.abortStartedBefore(prefix + ownFolder, now.minus(ABANDONED_AFTER));
        }
    }

    /** Writes a small file in the way of a large one, and then starts an upload and aborts it. */
    public void tryMultipart(String key, byte[] small) throws IOException {
        Path file = Files.write(scratch(), small);
        try {
            uploads.putInParts(remote(key), file);
        } catch (SdkException | UncheckedIOException e) {
            throw failure(Action.WRITE, key, e);
        } finally {
            Files.deleteIfExists(file);
        }
        call(Action.ABORT, key, () -> {
            uploads.startAndAbort(remote(key));
            return true;
        });
    }

    /** The IAM policy for this bucket and prefix, as JSON on one line. */
    public String policy() {
        return S3Policy.json(s3.serviceClientConfiguration().region(), bucket, prefix);
    }

    @Override
    public LocalFile open(String key) throws IOException {
        return cache.openWhole(key, target -> get(key, () -> downloads.whole(remote(key), target)));
    }

    @Override
    public Optional<RemoteFile> remoteFile(String key, long size) {
        return cache.hasWhole(key) ? Optional.empty() : Optional.of(new S3File(key, size));
    }

    private final class S3File implements RemoteFile {
        private final String key;
        private final long size;

        S3File(String key, long size) {
            this.key = key;
            this.size = size;
        }

        @Override
        public byte[] read(long start, int length) throws IOException {
            return get(key, () -> downloads.read(remote(key), size, start, length));
        }

        @Override
        public LocalFile part(String name, Frame frame, List<Extent> extents) throws IOException {
            return cache.open(
                    key,
                    name,
                    frame,
                    extents,
                    (missing, target) -> get(key, () -> downloads.extents(remote(key), size, missing, target)));
        }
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
            ResponseBytes<GetObjectResponse> object =
                    get(key, () -> s3.getObjectAsBytes(get -> get.bucket(bucket).key(remote(key))));
            checkWhole(key, object.response(), object.asByteArrayUnsafe().length);
            return Optional.of(object.asByteArrayUnsafe());
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    @Override
    public void delete(String key) throws IOException {
        call(
                Action.DELETE,
                key,
                () -> s3.deleteObject(delete -> delete.bucket(bucket).key(remote(key))));
        cache.evict(key);
    }

    @Override
    public List<String> list(String start) throws IOException {
        return local(call(
                Action.LIST,
                start,
                () -> objects(start).stream().map(S3Object::key).toList()));
    }

    @Override
    public List<String> inColdStorage(String start) throws IOException {
        return local(call(Action.LIST, start, () -> cold.among(objects(start))));
    }

    private List<S3Object> objects(String start) {
        return s3.listObjectsV2Paginator(list -> list.bucket(bucket).prefix(prefix + start)).contents().stream()
                .filter(object -> !object.key().endsWith("/")) // the "folders" that consoles make
                .toList();
    }

    private List<String> local(List<String> remoteKeys) {
        return remoteKeys.stream()
                .map(key -> key.substring(prefix.length()))
                .sorted()
                .toList();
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
        return prefix + StoreKeys.checked(key);
    }

    /** S3 denies the read of a missing key to all who may not list the whole bucket, so then a listing decides. */
    private <T> T get(String key, Request<T> request) throws IOException {
        try {
            return call(Action.READ, key, request);
        } catch (StoreException e) {
            if (hasCode(e.getCause(), "AccessDenied") && !list(key).contains(key)) {
                throw missing(key);
            }
            throw e;
        }
    }

    private <T> T call(Action action, String key, Request<T> request) throws IOException {
        try {
            return request.get();
        } catch (SdkException | UncheckedIOException e) {
            throw failure(action, key, e);
        }
    }

    private IOException failure(Action action, String key, RuntimeException cause) {
        if (cause instanceof NoSuchKeyException) {
            return missing(key);
        }
        String what = "Cannot " + action.verb + " " + describe() + key + ": ";
        if (hasCode(cause, "InvalidObjectState")) {
            cold.suspect(remote(key));
            return new StoreException(what + "it has been moved to Glacier", COLD_REMEDY, cause);
        }
        if (hasCode(cause, "AccessDenied")) {
            return new StoreException(
                    what + cause.getMessage(),
                    "Allow " + action.permission + ". shardline doctor prints the whole policy",
                    cause);
        }
        return new IOException(what + cause.getMessage(), cause);
    }

    private NoSuchFileException missing(String key) {
        return new NoSuchFileException(key, null, "not in the store " + describe());
    }

    private static boolean hasCode(@Nullable Throwable failure, String code) {
        return failure instanceof S3Exception refusal
                && code.equals(refusal.awsErrorDetails().errorCode());
    }
}
