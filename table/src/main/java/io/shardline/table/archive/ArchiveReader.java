package io.shardline.table.archive;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.toMap;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.shardline.archiver.Verifier;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.ArchivedRange;
import io.shardline.catalog.FileRow;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Resolves runs to files, and opens files so that a damaged one gives an error and never fewer rows. */
public final class ArchiveReader {
    private static final int CACHED_FILES = 20_000;

    /**
     * A run as of one catalog snapshot.
     *
     * @param files in time order
     * @param snapshot that snapshot, as pg_snapshot text
     */
    public record Contents(ManagedTable table, List<ArchivedFile> files, boolean hasLateRows, String snapshot) {}

    private final ArchiveStore store;
    private final Map<Integer, ManagedTable> tables = new ConcurrentHashMap<>();
    private final Cache<Long, ArchivedFile> files =
            Caffeine.newBuilder().maximumSize(CACHED_FILES).build();

    /** For each file whose checksum matched, what the file system said about the file at that time. */
    private final Cache<Long, String> checked =
            Caffeine.newBuilder().maximumSize(CACHED_FILES).build();

    public ArchiveReader(ArchiveStore store) {
        this.store = store;
    }

    /** For an archived run this takes one query, once the shape and the files' descriptions are cached. */
    public Contents resolve(Sql sql, ArchiveRun run) {
        ManagedTable cached = tables.get(run.tableId());
        ManagedTable table = cached != null ? cached : reload(sql, run.tableId());
        return run instanceof ArchiveRun.Staged staged
                ? resolveStaged(sql, staged)
                : resolveArchived(sql, table, ((ArchiveRun.Archived) run).range());
    }

    private Contents resolveStaged(Sql sql, ArchiveRun.Staged run) {
        if (Segments.byId(sql, run.segmentId())
                .filter(segment -> segment.isFile() && segment.tableId() == run.tableId())
                .isEmpty()) {
            throw Kind.REFUSED.error("No file has id " + run.segmentId(), "");
        }
        return new Contents(
                reload(sql, run.tableId()),
                describe(sql, List.of(run.segmentId())),
                false,
                sql.text("SELECT pg_current_snapshot()"));
    }

    private Contents resolveArchived(Sql sql, ManagedTable table, TimeRange range) {
        Shape shape = table.shape();
        ArchivedRange.LateRange late = new ArchivedRange.LateRange(
                table.lateTable(),
                ident(shape.key().remoteName()),
                shape.key().type(),
                shape.keyType().text(range.start()),
                shape.keyType().text(range.end()));
        ArchivedRange found = ArchivedRange.read(sql, table.id(), range, late);
        if (!found.whole()) {
            throw Kind.UNAVAILABLE.error(
                    "The range " + range + " of " + table.name() + " is not archived any more",
                    "On a standby, try again once it has caught up; elsewhere, run shardline doctor");
        }
        return new Contents(
                found.shapeVersion() == table.row().shapeVersion() ? table : reload(sql, table.id()),
                describe(sql, found.segmentIds()),
                found.hasLateRows(),
                found.snapshot());
    }

    /** The files with these segment ids, in the same order. */
    public List<ArchivedFile> describe(Sql sql, List<Long> ids) {
        Map<Long, ArchivedFile> found = files.getAll(ids, unknown -> load(sql, unknown));
        return ids.stream()
                .map(id -> Optional.ofNullable(found.get(id))
                        .orElseThrow(() -> Kind.BUSY.error("The file with id " + id + " was replaced", "Try again")))
                .toList();
    }

    private static Map<Long, ArchivedFile> load(Sql sql, Set<? extends Long> ids) {
        return FileRow.withIds(sql, ids.stream().mapToLong(Long::longValue).toArray()).stream()
                .collect(toMap(FileRow::id, ArchivedFile::of));
    }

    /** Checks the whole file's CRC on first use, and again whenever it seems to have changed. */
    public LocalFile open(ArchivedFile file) {
        return store.use(opened -> {
            LocalFile local;
            try {
                local = opened.open(file.key());
            } catch (NoSuchFileException e) {
                throw damaged(file, "is missing");
            }
            try {
                BasicFileAttributes now = Files.readAttributes(local.path(), BasicFileAttributes.class);
                String stamp = now.fileKey() + " " + now.size() + " " + now.lastModifiedTime();
                if (!stamp.equals(checked.getIfPresent(file.id()))
                        && (now.size() != file.bytes() || Verifier.crc(local.path()) != file.crc())) {
                    throw damaged(file, "does not match its checksum");
                }
                checked.put(file.id(), stamp);
                return local;
            } catch (IOException | RuntimeException e) {
                local.close();
                opened.evict(file.key());
                throw e;
            }
        });
    }

    /** As {@link #open}, but trusts no cache: this reads what the store holds now. */
    public LocalFile reopen(ArchivedFile file) {
        checked.invalidate(file.id());
        store.use(opened -> {
            opened.evict(file.key());
            return true;
        });
        return open(file);
    }

    /** Reads the stored file back and decodes every value. */
    public void verify(ArchivedFile file) {
        try (LocalFile local = reopen(file)) {
            Verifier.verify(local.path(), file.info());
        } catch (IOException e) {
            throw damaged(file, "does not hold what was exported (" + e.getMessage() + ")");
        }
    }

    private ShardlineException damaged(ArchivedFile file, String how) {
        return Kind.DAMAGED.error(
                "The archive file " + file.key() + " in " + store.describe() + " " + how,
                "Put it back from a backup of the store");
    }

    private ManagedTable reload(Sql sql, int id) {
        ManagedTable table = ManagedTable.byId(sql, id);
        tables.put(id, table);
        return table;
    }
}
