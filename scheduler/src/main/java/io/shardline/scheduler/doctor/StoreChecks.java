package io.shardline.scheduler.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.archiver.store.S3Settings;
import io.shardline.archiver.store.S3Store;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.archive.ArchiveStore;
import java.io.IOException;
import java.util.List;
import java.util.UUID;

/** Makes each kind of request that the jobs make of the store. */
record StoreChecks(DoctorReport report, ArchiveStore archive, ArchiveSettings settings) {
    void run() {
        report.check("store", this::store);
        if (archive.unwrap() instanceof S3Store s3) {
            report.check("policy", () -> "the IAM policy that " + s3.describe() + " needs is " + s3.policy());
        }
    }

    private String store() {
        String key = "doctor-" + UUID.randomUUID();
        write(key);
        try {
            requireHolds(key, key);
            if (!archive.use(store -> store.list(key)).equals(List.of(key))) {
                throw notPlain("list");
            }
            if (archive.unwrap() instanceof S3Store s3) {
                archive.use(store -> {
                    s3.tryMultipart(key, "in parts".getBytes(UTF_8));
                    return true;
                });
                requireHolds(key, "in parts");
            }
        } finally {
            archive.delete(key);
        }
        if (archive.read(key).isPresent()) {
            throw notPlain("delete");
        }
        return archive.describe() + " can be written, read, listed and deleted from";
    }

    private void write(String key) {
        try {
            archive.write(key, key);
        } catch (ShardlineException e) {
            S3Settings s3 = settings.s3();
            if (s3 != null && s3.endpoint() != null && takesWrites(s3.withPathStyle(!s3.pathStyle()), key)) {
                throw new ShardlineException(e.kind(), e.reason(), "Set archive.s3.path-style: " + !s3.pathStyle(), e);
            }
            throw e;
        }
    }

    private static boolean takesWrites(S3Settings settings, String key) {
        try (S3Store other = new S3Store(settings)) {
            other.write(key, new byte[0]);
            other.delete(key);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private void requireHolds(String key, String text) {
        if (!archive.read(key).orElse("").equals(text)) {
            throw notPlain("give back");
        }
    }

    private static ShardlineException notPlain(String verb) {
        return Kind.DAMAGED.error(
                "The store did not " + verb + " what was written", "Point archive.store at a plain folder or bucket");
    }
}
