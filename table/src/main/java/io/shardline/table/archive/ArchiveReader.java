package io.shardline.table.archive;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.archiver.FileColumn;
import io.shardline.archiver.FileInfo;
import io.shardline.archiver.Verifier;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Resolves runs to files, and opens files so that a damaged one gives an error and never fewer rows. */
public final class ArchiveReader {
    private static final int REMEMBERED = 20_000;

    /**
     * A run as of one catalog snapshot.
     *
     * @param files in time order
     * @param snapshot that snapshot, as pg_snapshot text
     */
    public record Contents(ManagedTable table, List<ArchivedFile> files, boolean hasLateRows, String snapshot) {}

    private final ArchiveStore store;
    private final Map<Integer, ManagedTable> tables = new ConcurrentHashMap<>();
    private final Map<Long, ArchivedFile> files = recent();
    private final Map<Long, String> checked = recent();

    public ArchiveReader(ArchiveStore store) {
        this.store = store;
    }

    /** One query, once the shape and the files' descriptions are known. */
    public Contents resolve(Sql sql, ArchiveRun run) {
        ManagedTable table = tables.get(run.tableId());
        if (table == null) {
            table = reload(sql, run.tableId());
        }
        if (run instanceof ArchiveRun.Staged staged) {
            if (Segments.byId(sql, staged.segmentId())
                    .filter(segment -> segment.isFile() && segment.tableId() == run.tableId())
                    .isEmpty()) {
                throw Kind.REFUSED.error("No file has id " + staged.segmentId(), "");
            }
            return new Contents(
                    reload(sql, run.tableId()),
                    describe(sql, List.of(staged.segmentId())),
                    false,
                    sql.text("SELECT pg_current_snapshot()"));
        }
        TimeRange range = ((ArchiveRun.Archived) run).range();
        record Found(int version, List<Long> ids, boolean whole, boolean late, String snapshot) {}
        Found found = sql.one(
                """
                SELECT (SELECT shape_version FROM shardline.managed_table WHERE id = ?) AS version,
                       array_agg(segment_id ORDER BY range_start) AS ids,
                       bool_and(state <> 'hot') AND sum(range_end - range_start) = ?::timestamptz - ? AS whole,
                       EXISTS (SELECT FROM %1$s WHERE %2$s >= ?::%3$s AND %2$s < ?::%3$s) AS late, pg_current_snapshot()::text AS snapshot
                FROM shardline.partition WHERE table_id = ? AND range_start >= ? AND range_start < ?
                """.formatted(
                                table.lateTable(),
                                ident(table.shape().key().remoteName()),
                                table.shape().key().type()),
                row -> new Found(
                        row.integer("version"),
                        row.list("ids", Long.class),
                        row.flag("whole"),
                        row.flag("late"),
                        row.text("snapshot")),
                table.id(),
                range.end(),
                range.start(),
                table.shape().keyType().text(range.start()),
                table.shape().keyType().text(range.end()),
                table.id(),
                range.start(),
                range.end());
        if (!found.whole()) {
            throw Kind.UNAVAILABLE.error(
                    "The range " + range + " of " + table.name() + " is not archived any more",
                    "On a standby, try again once it has caught up; elsewhere, run shardline doctor");
        }
        return new Contents(
                found.version() == table.row().shapeVersion() ? table : reload(sql, table.id()),
                describe(sql, found.ids()),
                found.late(),
                found.snapshot());
    }

    /** The files with these segment ids, in the same order. */
    public List<ArchivedFile> describe(Sql sql, List<Long> ids) {
        Map<Long, ArchivedFile> found = new HashMap<>();
        ids.forEach(id -> found.compute(id, (key, absent) -> files.get(key)));
        long[] unknown = ids.stream()
                .filter(id -> !found.containsKey(id))
                .mapToLong(Long::longValue)
                .toArray();
        if (unknown.length > 0) {
            sql.list(
                            "SELECT * FROM shardline.segment WHERE id = ANY (?) AND file_info IS NOT NULL",
                            row -> {
                                FileInfo info = FileInfo.fromJson(row.text("file_info"));
                                List<Integer> recovered = row.list("column_ids", Integer.class);
                                return new ArchivedFile(
                                        row.number("id"),
                                        row.text("name"),
                                        row.number("bytes"),
                                        row.number("crc"),
                                        info,
                                        recovered.isEmpty()
                                                ? info.columns().stream()
                                                        .map(FileColumn::id)
                                                        .toList()
                                                : recovered);
                            },
                            (Object) unknown)
                    .forEach(file -> {
                        found.put(file.id(), file);
                        files.put(file.id(), file);
                    });
        }
        return ids.stream()
                .map(id -> Optional.ofNullable(found.get(id))
                        .orElseThrow(() -> Kind.BUSY.error("The file with id " + id + " was replaced", "Try again")))
                .toList();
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
                if (!stamp.equals(checked.get(file.id()))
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
        checked.remove(file.id());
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

    private static <V> Map<Long, V> recent() {
        return Collections.synchronizedMap(new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Long, V> eldest) {
                return size() > REMEMBERED;
            }
        });
    }
}
