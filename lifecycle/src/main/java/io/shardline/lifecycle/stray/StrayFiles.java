package io.shardline.lifecycle.stray;

import io.shardline.archiver.FileFilter;
import io.shardline.archiver.KeyColumn;
import io.shardline.archiver.Verifier;
import io.shardline.archiver.WrittenFile;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.archive.FileKeys;
import io.shardline.table.archive.Split;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds a table's stray files, and replaces one by a part of itself. */
public record StrayFiles(
        Database coordinator, ArchiveStore store, ArchiveReader archive, DurableSteps steps, String installation) {
    /** The subject under which a table's stray files are reported. */
    public static String troubleOf(ManagedTable table) {
        return "stray files of " + table.name();
    }

    /** The keys of the stray files in the table's own folder. */
    public List<String> of(ManagedTable table) {
        String folder = table.folderIn(installation);
        return unknown(table, folder + "/").stream()
                .filter(key -> FileKeys.isFileIn(folder, key))
                .toList();
    }

    /** The keys with this prefix that are not the table's files. The table is null if it is not enrolled. */
    public List<String> unknown(@Nullable ManagedTable table, String prefix) {
        // Other jobs may delete or add files during the listing, so the catalog is asked before and after it.
        Set<String> known = new HashSet<>(knownNames(table));
        List<String> keys = store.use(files -> files.list(prefix));
        known.addAll(knownNames(table));
        return keys.stream().filter(key -> !known.contains(key)).toList();
    }

    /**
     * Whether later files have all its partitions. Any other stray file may hold the only copy of its rows. The ids in
     * files say which came later only within one folder, since each catalog counts for itself.
     */
    public boolean isSuperseded(ManagedTable table, StrayFile file) {
        String folder = FileKeys.folderOf(file.key());
        List<TimeRange> later =
                coordinator.get(sql -> archive.snapshotWithExpired(sql, table.id(), file.range())).files().stream()
                        .filter(heir -> FileKeys.isFileIn(folder, heir.file().key())
                                && heir.file().info().segmentId() >= file.info().segmentId())
                        .map(Split::range)
                        .toList();
        return TimeRange.joined(later).stream().anyMatch(range -> range.covers(file.range()));
    }

    /**
     * Stores a new stray file beside this one, with the partitions of the range and without some rows.
     *
     * @param columnIds the table's id for each of the file's columns
     */
    public StrayFile copyPart(
            ManagedTable table, StrayFile file, List<Integer> columnIds, TimeRange range, BitSet leftOut) {
        String key = FileKeys.fresh(FileKeys.folderOf(file.key()), range);
        KeyColumn keyColumn = file.withIds(columnIds).keyAsStored(table.shape());
        WrittenFile written = steps.around(
                "store part",
                () -> store.use(files -> {
                    Path temporary = files.scratch();
                    try (LocalFile whole = files.open(file.key())) {
                        // The new file's checks would otherwise vouch for damaged values.
                        Verifier.verify(whole.path(), file.info());
                        WrittenFile copy = FileFilter.copy(
                                whole.path(), keyColumn, range.start(), range.end(), leftOut, temporary);
                        files.put(key, temporary);
                        return copy;
                    }
                }));
        StrayFile part = new StrayFile(key, written.bytes(), written.crc(), written.info());
        archive.verify(part.withIds(columnIds));
        return part;
    }

    public List<String> knownNames(@Nullable ManagedTable table) {
        return table == null ? List.of() : coordinator.get(sql -> Segments.names(sql, table.id()));
    }
}
