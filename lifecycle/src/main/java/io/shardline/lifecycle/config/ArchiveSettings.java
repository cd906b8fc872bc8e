package io.shardline.lifecycle.config;

import io.shardline.archiver.store.FolderStore;
import io.shardline.archiver.store.S3Settings;
import io.shardline.archiver.store.S3Store;
import io.shardline.table.archive.ArchiveStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where files go, and how hard we work. Exactly one of {@code folder} and {@code s3} is set.
 *
 * @param workers partitions that this node copies at once
 * @param workersPerShard partitions that all nodes together read from one shard at once
 * @param bytesPerSecond what this node may read from the databases; 0 is no limit
 * @param fileBytes the size below which partitions share a file; 0 gives each its own
 * @param rewriteOutdated whether outdated files are rewritten without a range being asked for
 */
public record ArchiveSettings(
        @Nullable Path folder,
        @Nullable S3Settings s3,
        Duration dropSourceAfter,
        Duration deleteFilesAfter,
        int workers,
        int workersPerShard,
        long bytesPerSecond,
        long fileBytes,
        boolean rewriteOutdated) {

    public ArchiveStore openStore() {
        return new ArchiveStore(s3 != null ? new S3Store(s3) : new FolderStore(Objects.requireNonNull(folder)));
    }
}
