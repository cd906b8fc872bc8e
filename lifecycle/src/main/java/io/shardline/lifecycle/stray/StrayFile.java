package io.shardline.lifecycle.stray;

import io.shardline.archiver.FileColumn;
import io.shardline.archiver.FileInfo;
import io.shardline.archiver.Verifier;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.TimeRange;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.archive.ArchivedFile;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;

/** A readable file of ours that the catalog does not know. */
public record StrayFile(String key, long bytes, long crc, FileInfo info) {
    /** Throws IOException unless Shardline wrote the file, and its footer is whole. */
    public static StrayFile read(ArchiveStore store, String key) throws IOException {
        try (LocalFile local = store.use(stored -> stored.open(key))) {
            return new StrayFile(
                    key, Files.size(local.path()), Verifier.crc(local.path()), FileInfo.read(local.path()));
        }
    }

    /** The file as the catalog would describe it. */
    public ArchivedFile withIds(List<Integer> columnIds) {
        return new ArchivedFile(0, key, bytes, crc, info, columnIds);
    }

    /** The ids that the file itself gives its columns, which hold for a file in the table's own folder. */
    public List<Integer> ownIds() {
        return info.columns().stream().map(FileColumn::id).toList();
    }

    public TimeRange range() {
        return new TimeRange(info.from(), info.to());
    }
}
