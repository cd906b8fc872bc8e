package io.shardline.lifecycle.stray;

import io.shardline.archiver.FileInfo;
import io.shardline.archiver.Verifier;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.TimeRange;
import io.shardline.table.archive.ArchiveStore;
import java.io.IOException;
import java.nio.file.Files;

/** A readable file of ours that the catalog does not know. */
public record StrayFile(String key, long bytes, long crc, FileInfo info) {
    /** Throws IOException unless Shardline wrote the file, and its footer is whole. */
    public static StrayFile read(ArchiveStore store, String key) throws IOException {
        try (LocalFile local = store.use(stored -> stored.open(key))) {
            return new StrayFile(
                    key, Files.size(local.path()), Verifier.crc(local.path()), FileInfo.read(local.path()));
        }
    }

    public TimeRange range() {
        return new TimeRange(info.from(), info.to());
    }
}
