package io.shardline.table.archive;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.shardline.archiver.partial.PartialFile;
import io.shardline.archiver.partial.Selection;
import io.shardline.archiver.store.LocalFile;
import io.shardline.archiver.store.RemoteFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Fetches parts of remote files, and remembers what it has learnt of each file. */
final class PartialReader {
    private static final int PRESENT_FILES = 100_000;

    /** By the very path that the read cache holds for the footer, so that each goes when that does. */
    private final Cache<Path, PartialFile> parsed = Caffeine.newBuilder()
            .weakKeys()
            .maximumWeight(Runtime.getRuntime().maxMemory() / 16)
            .<Path, PartialFile>weigher((path, file) -> file.memory())
            .build();

    /** The files that were seen to exist. As with a cached copy, their later loss goes unnoticed. */
    private final Cache<Long, Boolean> present =
            Caffeine.newBuilder().maximumSize(PRESENT_FILES).build();

    /** Nothing if the file has to be fetched whole. */
    Optional<List<LocalFile>> fetch(ArchivedFile file, RemoteFile remote, Selection wanted) throws IOException {
        if (wanted.equals(Selection.NONE)) {
            if (present.getIfPresent(file.id()) == null) {
                // Unlike a HEAD, a read of one byte says why it failed.
                remote.read(0, 1);
                present.put(file.id(), true);
            }
            return Optional.of(List.of());
        }
        if (!PartialFile.isLarge(file.bytes())) {
            return Optional.empty();
        }
        try (LocalFile footer = PartialFile.openFooter(remote, file.bytes())) {
            PartialFile known = parsed.getIfPresent(footer.path());
            if (known == null) {
                known = PartialFile.of(footer, file.crc()).orElse(null);
                if (known == null) {
                    return Optional.empty();
                }
                parsed.put(footer.path(), known);
            }
            return Optional.of(known.fetch(remote, wanted));
        }
    }
}
