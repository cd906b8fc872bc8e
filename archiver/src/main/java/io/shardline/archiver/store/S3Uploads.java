package io.shardline.archiver.store;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.zip.CRC32C;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.ChecksumAlgorithm;
import software.amazon.awssdk.services.s3.model.CompletedPart;

/** Uploads with a checksum for each request, which the server checks before it keeps anything. */
final class S3Uploads {
    private static final Logger LOG = LoggerFactory.getLogger(S3Uploads.class);
    private static final int PART_BYTES = 8 << 20;
    private static final int MAX_PARTS = 10_000;
    private static final String MARK = "upload";

    private final S3Client s3;
    private final String bucket;

    S3Uploads(S3Client s3, String bucket) {
        this.s3 = s3;
        this.bucket = bucket;
    }

    void put(String key, byte[] bytes) {
        s3.putObject(put -> put.bucket(bucket).key(key).checksumCRC32C(checksum(bytes)), body(bytes));
    }

    void put(String key, Path file) throws IOException {
        if (Files.size(file) <= PART_BYTES) {
            put(key, Files.readAllBytes(file));
            return;
        }
        String mark = UUID.randomUUID().toString();
        String upload = s3.createMultipartUpload(create -> create.bucket(bucket)
                        .key(key)
                        .metadata(Map.of(MARK, mark))
                        .checksumAlgorithm(ChecksumAlgorithm.CRC32_C))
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
                String checksum = checksum(bytes);
                String tag = s3.uploadPart(
                                part -> part.bucket(bucket)
                                        .key(key)
                                        .uploadId(upload)
                                        .partNumber(number)
                                        .checksumCRC32C(checksum),
                                body(bytes))
                        .eTag();
                parts.add(CompletedPart.builder()
                        .partNumber(number)
                        .eTag(tag)
                        .checksumCRC32C(checksum)
                        .build());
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
                    .filter(upload -> upload.initiated().isBefore(limit))
                    .forEach(upload -> abort(upload.key(), upload.uploadId()));
        } catch (SdkException e) {
            LOG.warn("Cannot clear unfinished uploads in the bucket {}: {}", bucket, e.getMessage());
        }
    }

    private void abort(String key, String upload) {
        s3.abortMultipartUpload(abort -> abort.bucket(bucket).key(key).uploadId(upload));
    }

    /** RequestBody.fromBytes would copy them. */
    private static RequestBody body(byte[] bytes) {
        return RequestBody.fromContentProvider(
                () -> new ByteArrayInputStream(bytes), bytes.length, "application/octet-stream");
    }

    private static String checksum(byte[] bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes);
        return Base64.getEncoder()
                .encodeToString(
                        ByteBuffer.allocate(4).putInt((int) crc.getValue()).array());
    }
}
