package io.shardline.archiver.store;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.awscore.AwsRequestOverrideConfiguration;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.utils.Md5Utils;

/**
 * Uploads with a checksum for each request, which the server checks before it keeps anything. It is Content-MD5, since
 * some compatible stores refuse or ignore the newer checksum headers.
 */
final class S3Uploads {
    private static final Logger LOG = LoggerFactory.getLogger(S3Uploads.class);
    private static final int PART_BYTES = 8 << 20;
    private static final int MAX_PARTS = 10_000;
    private static final String MARK = "upload";

    /**
     * Each request needs a time limit, because a socket's timeout does not end a write to a server that has stopped
     * reading.
     */
    private static final AwsRequestOverrideConfiguration TIME_LIMIT = AwsRequestOverrideConfiguration.builder()
            .apiCallAttemptTimeout(Duration.ofMinutes(5))
            .build();

    private final S3Client s3;
    private final String bucket;

    S3Uploads(S3Client s3, String bucket) {
        this.s3 = s3;
        this.bucket = bucket;
    }

    void put(String key, byte[] bytes) {
        s3.putObject(
                put -> put.bucket(bucket)
                        .key(key)
                        .contentMD5(Md5Utils.md5AsBase64(bytes))
                        .overrideConfiguration(TIME_LIMIT),
                body(bytes));
    }

    void put(String key, Path file) throws IOException {
        if (Files.size(file) <= PART_BYTES) {
            put(key, Files.readAllBytes(file));
        } else {
            putInParts(key, file);
        }
    }

    void putInParts(String key, Path file) throws IOException {
        String mark = UUID.randomUUID().toString();
        String upload = s3.createMultipartUpload(
                        create -> create.bucket(bucket).key(key).metadata(Map.of(MARK, mark)))
                .uploadId();
        try {
            complete(key, upload, sendParts(key, upload, file), mark);
        } catch (IOException | RuntimeException e) {
            try {
                abort(key, upload);
            } catch (SdkException second) {
                e.addSuppressed(second);
            }
            throw e;
        }
    }

    private List<CompletedPart> sendParts(String key, String upload, Path file) throws IOException {
        int partBytes = Math.toIntExact(Math.max(PART_BYTES, Files.size(file) / MAX_PARTS + 1));
        List<CompletedPart> parts = new ArrayList<>();
        try (InputStream in = Files.newInputStream(file)) {
            for (byte[] bytes = in.readNBytes(partBytes); bytes.length > 0; bytes = in.readNBytes(partBytes)) {
                int number = parts.size() + 1;
                String checksum = Md5Utils.md5AsBase64(bytes);
                String tag = s3.uploadPart(
                                part -> part.bucket(bucket)
                                        .key(key)
                                        .uploadId(upload)
                                        .partNumber(number)
                                        .contentMD5(checksum)
                                        .overrideConfiguration(TIME_LIMIT),
                                body(bytes))
                        .eTag();
                parts.add(CompletedPart.builder().partNumber(number).eTag(tag).build());
            }
        }
        return parts;
    }

    private void complete(String key, String upload, List<CompletedPart> parts, String mark) {
        try {
            s3.completeMultipartUpload(
                    done -> done.bucket(bucket).key(key).uploadId(upload).multipartUpload(all -> all.parts(parts)));
        } catch (SdkException | UncheckedIOException e) {
            // The upload may be complete and only the answer lost; a retry then finds no such upload.
            if (!isStored(key, mark)) {
                throw e;
            }
        }
    }

    private boolean isStored(String key, String mark) {
        try {
            return s3.headObject(head -> head.bucket(bucket).key(key))
                    .metadata()
                    .containsValue(mark);
        } catch (SdkException e) {
            return false;
        }
    }

    /** The parts that a dead worker sent show in no listing, but are paid for. */
    void abortStartedBefore(String prefix, Instant limit) {
        try {
            s3.listMultipartUploadsPaginator(list -> list.bucket(bucket).prefix(prefix)).uploads().stream()
                    .filter(upload -> upload.key().startsWith(prefix)
                            && upload.initiated().isBefore(limit))
                    .forEach(upload -> abort(upload.key(), upload.uploadId()));
        } catch (SdkException e) {
            LOG.warn("Cannot clear unfinished uploads in the bucket {}: {}", bucket, e.getMessage());
        }
    }

    /** Makes the requests that clear an unfinished upload. */
    void startAndAbort(String key) {
        abort(
                key,
                s3.createMultipartUpload(create -> create.bucket(bucket).key(key))
                        .uploadId());
        s3.listMultipartUploads(list -> list.bucket(bucket).prefix(key));
    }

    private void abort(String key, String upload) {
        s3.abortMultipartUpload(abort -> abort.bucket(bucket).key(key).uploadId(upload));
    }

    /** Wraps the bytes, which RequestBody.fromBytes would copy. */
    private static RequestBody body(byte[] bytes) {
        return RequestBody.fromContentProvider(
                () -> new ByteArrayInputStream(bytes), bytes.length, "application/octet-stream");
    }
}
