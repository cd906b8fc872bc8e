package io.shardline.gateway.session;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.archiver.ExportRequest;
import io.shardline.archiver.Exporter;
import io.shardline.archiver.WrittenFile;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.gateway.fast.ParquetFile;
import io.shardline.gateway.fast.Source;
import io.shardline.gateway.postgres.Borrowed;
import io.shardline.gateway.rows.Cancellation;
import io.shardline.gateway.sql.QueryException;
import io.shardline.lifecycle.archive.ArchiveReader;
import io.shardline.lifecycle.archive.Run;
import io.shardline.lifecycle.cluster.Identity;
import io.shardline.lifecycle.table.Column;
import io.shardline.lifecycle.table.ManagedTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A client's transaction. It sees the late rows that were committed before its first scan, and its own. Once it writes,
 * a transaction on the coordinator mirrors it, savepoints included.
 */
final class Transaction implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Transaction.class);

    private final Services services;
    private final Cancellation cancellation;
    private final List<String> savepoints = new ArrayList<>();
    private final Map<List<Object>, ParquetFile> lateRows = new HashMap<>();
    private final List<Path> exports = new ArrayList<>();
    private @Nullable String snapshot;
    private @Nullable Borrowed mirror;

    Transaction(Services services, Cancellation cancellation) {
        this.services = services;
        this.cancellation = cancellation;
    }

    /** The files of a run as of now. No swap can change them meanwhile, since the client has locked their block. */
    Source read(Run run) {
        return mirror == null ? services.catalog().get(sql -> read(sql, run)) : read(mirror.sql(), run);
    }

    ManagedTable table(Run run) {
        ArchiveReader reader = services.reader();
        return (mirror == null
                        ? services.catalog().get(sql -> reader.resolve(sql, run))
                        : reader.resolve(mirror.sql(), run))
                .table();
    }

    /** The mirror, to write late rows with. */
    Sql writer() throws SQLException {
        lateRows.clear();
        if (mirror == null) {
            mirror = new Borrowed(services.writers(), cancellation);
            for (int level = 0; level < savepoints.size(); level++) {
                onMirror("SAVEPOINT", level);
            }
        }
        return mirror.sql();
    }

    int savepoints() {
        return savepoints.size();
    }

    void savepoint(String name) {
        onMirror("SAVEPOINT", savepoints.size());
        savepoints.add(name);
    }

    /** Returns how many savepoints lie outside the named one. */
    int release(String name) {
        int level = level(name);
        onMirror("RELEASE", level);
        savepoints.subList(level, savepoints.size()).clear();
        return level;
    }

    /** Returns how many savepoints lie outside the named one. */
    int rollbackTo(String name) {
        int level = level(name);
        onMirror("ROLLBACK TO", level);
        savepoints.subList(level + 1, savepoints.size()).clear();
        lateRows.clear();
        return level;
    }

    void commit() throws SQLException {
        if (mirror != null) {
            mirror.commit();
        }
    }

    @Override
    public void close() {
        if (mirror != null) {
            mirror.close();
        }
        for (Path export : exports) {
            try {
                Files.deleteIfExists(export);
            } catch (IOException e) {
                LOG.warn("Could not delete {}", export, e);
            }
        }
    }

    private Source read(Sql sql, Run run) {
        ArchiveReader.Contents contents = services.reader().resolve(sql, run);
        if (snapshot == null) {
            snapshot = contents.snapshot();
        }
        List<ParquetFile> files = new ArrayList<>();
        contents.files().forEach(file -> files.add(ParquetFile.of(file, services.reader())));
        if (contents.hasLateRows() && run instanceof Run.Archived archived) {
            files.add(lateRows.computeIfAbsent(
                    List.of(run, contents.table().row().shapeVersion()),
                    key -> export(sql, contents.table(), archived.range())));
        }
        return new Source(contents.table(), files);
    }

    /** As one more file, late rows need nothing of their own from any path. */
    private ParquetFile export(Sql sql, ManagedTable table, TimeRange range) {
        List<Column> columns = table.shape().stored();
        String source =
                "%1$s WHERE %2$s AND (pg_visible_in_snapshot(%3$s, %4$s) OR %3$s = pg_current_xact_id_if_assigned() OR %5$s)"
                        .formatted(
                                table.lateTable(),
                                table.withinRemote(range),
                                ManagedTable.LATE_XID,
                                literal(snapshot),
                                Identity.RESTORED);
        ExportRequest request = new ExportRequest(
                table.name(),
                0,
                range.start(),
                range.end(),
                columns.stream().map(Column::spec).toList(),
                columns.stream().map(column -> ident(column.remoteName())).toList(),
                source,
                List.of(),
                List.of());
        Path path = sql.jdbc(connection -> services.scratch().newPath());
        exports.add(path);
        WrittenFile file =
                sql.jdbc(connection -> Exporter.export(connection, request, path, bytes -> cancellation.check()));
        return new ParquetFile(
                file.info(),
                columns.stream().map(Column::id).toList(),
                file.bytes(),
                () -> new LocalFile(path, () -> {}));
    }

    private int level(String name) {
        int level = savepoints.lastIndexOf(name);
        if (level < 0) {
            throw new QueryException(QueryException.UNDEFINED_SAVEPOINT, "savepoint \"" + name + "\" does not exist");
        }
        return level;
    }

    private void onMirror(String verb, int level) {
        if (mirror != null) {
            mirror.sql().execute(verb + " s" + level);
        }
    }
}
