package io.shardline.gateway.fdw;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;
import static java.util.Objects.requireNonNull;

import io.shardline.archiver.ExportRequest;
import io.shardline.archiver.Exporter;
import io.shardline.archiver.WrittenFile;
import io.shardline.archiver.store.LocalFile;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.query.duckdb.FileSource;
import io.shardline.query.duckdb.ParquetFile;
import io.shardline.query.postgres.ClientTransaction;
import io.shardline.query.rows.Cancellation;
import io.shardline.query.sql.QueryException;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveRun;
import io.shardline.table.archive.LateTable;
import io.shardline.table.archive.TableSnapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A client's transaction. It sees the late rows that were committed before its first scan, and its own. Once it writes,
 * a transaction on the coordinator mirrors it, savepoints included. A SERIALIZABLE one also reads late rows there, so
 * that PostgreSQL sees its conflicts with others.
 */
final class FdwTransaction implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(FdwTransaction.class);

    private final SessionServices services;
    private final Cancellation cancellation;
    private final boolean serializable;
    private final String clientName;
    private final StatementLog log = new StatementLog();
    private final List<String> savepoints = new ArrayList<>();
    private final Map<List<Object>, ParquetFile> lateRows = new HashMap<>();
    private final List<Path> exports = new ArrayList<>();
    private @Nullable String snapshot;
    private @Nullable ClientTransaction mirror;

    FdwTransaction(SessionServices services, Cancellation cancellation, boolean serializable, String clientName) {
        this.services = services;
        this.cancellation = cancellation;
        this.serializable = serializable;
        this.clientName = clientName;
    }

    StatementLog log() {
        return log;
    }

    /** The files of a run as of now. No swap can change them meanwhile, since the client has locked their block. */
    FileSource read(ArchiveRun run) {
        if (serializable && run instanceof ArchiveRun.Archived archived) {
            return readSerializably(archived);
        }
        return onCatalog(sql -> {
            TableSnapshot contents = resolve(sql, run);
            if (snapshot == null) {
                snapshot = contents.version();
            }
            return sourceOf(sql, run, contents, !contents.late().isEmpty());
        });
    }

    ManagedTable table(ArchiveRun run) {
        return onCatalog(sql -> resolve(sql, run)).table();
    }

    /** The mirroring transaction on the coordinator, in which late rows are written. */
    Sql writer() {
        lateRows.clear();
        return mirror();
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

    /** Whether a COMMIT is the next thing to end this transaction, and would neither store anything nor fail. */
    boolean isSureToCommit() {
        return savepoints.isEmpty() && mirror == null;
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

    /**
     * Reads the present catalog. A serializable mirror cannot serve for that, since it shows the catalog as it was at
     * its start.
     */
    private <T> T onCatalog(Function<Sql, T> work) {
        return mirror == null || serializable ? services.catalog().get(work) : work.apply(mirror.sql());
    }

    private Sql mirror() {
        if (mirror == null) {
            try {
                mirror = new ClientTransaction(services.writers(), cancellation);
            } catch (SQLException e) {
                throw new DatabaseException(e);
            }
            // The deadlock detector learns from this name whom the mirror works for.
            mirror.sql().execute("SET LOCAL application_name = " + literal(clientName));
            if (serializable) {
                mirror.sql().execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE");
                snapshot = mirror.sql().text("SELECT pg_current_snapshot()");
            }
            for (int level = 0; level < savepoints.size(); level++) {
                onMirror("SAVEPOINT", level);
            }
        }
        return mirror.sql();
    }

    /** The mirror still sees the late rows that a fold has put into a file since, and they must not count twice. */
    private FileSource readSerializably(ArchiveRun.Archived run) {
        Sql sql = mirror();
        TableSnapshot contents = onCatalog(now -> resolve(now, run));
        String inRange = "FROM " + LateTable.within(contents.table(), run.range());
        String committed =
                "SELECT count(*) FROM " + LateTable.shownBy(contents.table(), run.range(), requireNonNull(snapshot));
        if (sql.number(committed) != onCatalog(now -> now.number(committed))) {
            throw new QueryException(
                            QueryException.SERIALIZATION_FAILURE,
                            "could not serialize access due to a concurrent fold of late rows")
                    .hint("Run the transaction again.");
        }
        return sourceOf(sql, run, contents, sql.test("SELECT EXISTS (SELECT " + inRange + ")"));
    }

    private TableSnapshot resolve(Sql sql, ArchiveRun run) {
        if (run instanceof ArchiveRun.Staged staged) {
            return services.reader().staged(sql, staged);
        }
        TimeRange range = ((ArchiveRun.Archived) run).range();
        TableSnapshot found = services.reader().snapshotWithExpired(sql, run.tableId(), range);
        if (!found.isInFiles(range)) {
            throw Kind.UNAVAILABLE.error(
                    "The range " + range + " of " + found.table().name() + " is not archived any more",
                    "On a standby, try again once it has caught up; elsewhere, run shardline doctor");
        }
        return found;
    }

    private FileSource sourceOf(Sql sql, ArchiveRun run, TableSnapshot contents, boolean hasLateRows) {
        List<ParquetFile> files = new ArrayList<>();
        contents.files().forEach(file -> files.add(ParquetFile.of(file.file(), services.reader())));
        if (hasLateRows && run instanceof ArchiveRun.Archived archived) {
            files.add(lateRows.computeIfAbsent(
                    List.of(run, contents.table().row().shapeVersion()),
                    key -> export(sql, contents.table(), archived.range())));
        }
        return new FileSource(contents.table(), files);
    }

    /** Late rows are exported to one more file, so that neither the fast nor the exact path treats them specially. */
    private ParquetFile export(Sql sql, ManagedTable table, TimeRange range) {
        List<Column> columns = table.shape().stored();
        String source = LateTable.shownByOrOwn(table, range, requireNonNull(snapshot));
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
