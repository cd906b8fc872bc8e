package io.shardline.gateway.parallel;

import io.shardline.catalog.Segment;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.gateway.engine.Context;
import io.shardline.gateway.engine.Engine;
import io.shardline.gateway.engine.Permits;
import io.shardline.gateway.fast.Source;
import io.shardline.gateway.postgres.Borrowed;
import io.shardline.gateway.postgres.Builtins;
import io.shardline.gateway.rows.Cancellation;
import io.shardline.gateway.rows.Rows;
import io.shardline.gateway.rows.Scratch;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.QueryException;
import io.shardline.gateway.sql.Select;
import io.shardline.lifecycle.Line;
import io.shardline.lifecycle.table.Column;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Runs a first stage on all its sources at once. No row leaves before every source has finished. */
public final class FirstStages {
    private static final int MAX_ATTEMPTS = 10;
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    /** Half of a shard's pool, so that the line's own work always finds a connection. */
    private static final int AT_ONCE = 8;

    private final Line line;
    private final Database coordinator;
    private final Builtins builtins;
    private final Engine engine;
    private final Scratch scratch;
    private final Executor threads;
    private final Tables tables = new Tables();
    private final Permits running = new Permits(AT_ONCE);

    /** @param coordinator connections that may be held for as long as a query takes */
    public FirstStages(
            Line line, Database coordinator, Builtins builtins, Engine engine, Scratch scratch, Executor threads) {
        this.line = line;
        this.coordinator = coordinator;
        this.builtins = builtins;
        this.engine = engine;
        this.scratch = scratch;
        this.threads = threads;
    }

    Rows run(Stage stage, String caller, Cancellation cancellation) throws IOException, SQLException {
        builtins.requirePure(stage.select().node());
        if (!running.acquire(PATIENCE, cancellation)) {
            throw new QueryException(
                    QueryException.TOO_MANY_CONNECTIONS,
                    AT_ONCE + " other parallel queries kept this node busy for " + PATIENCE.toSeconds() + " s");
        }
        try {
            for (int attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
                Rows rows = attempt(stage, caller, cancellation);
                if (rows != null) {
                    return rows;
                }
            }
            throw new QueryException(
                            QueryException.SERIALIZATION_FAILURE,
                            "the table's partitions kept moving while it was read")
                    .hint("Try again.");
        } finally {
            running.release();
        }
    }

    /** What runs where, a line for each source. */
    List<String> explain(Sql sql, Stage stage, Source table, Cancellation cancellation) {
        Placement placement = Placement.read(sql, table, stage.select(), line.archive());
        List<String> lines = new ArrayList<>();
        placement.scans().forEach((shard, scans) -> lines.add("  on shard " + shard + ": " + scans.size() + " tables"));
        Source archive = placement.archive();
        if (!archive.files().isEmpty()) {
            lines.add("  on the archive: " + archive.files().size() + " files, " + archive.rows() + " rows, "
                    + engine.explain(stage.select(), archive, context(stage, cancellation)));
        }
        return lines;
    }

    /** Null if a source went away or the schema changed meanwhile. */
    private @Nullable Rows attempt(Stage stage, String caller, Cancellation cancellation)
            throws IOException, SQLException {
        Placement placement = null;
        try (Gathering sources = new Gathering(threads, cancellation)) {
            Context context = context(stage, sources.cancellation());
            try (Borrowed snapshot = new Borrowed(coordinator, context.cancellation())) {
                // Local partitions and late rows are read in the snapshot that tells where the rest is.
                snapshot.sql()
                        .execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; " + context.settings());
                placement = place(snapshot.sql(), stage, caller);
                Select select = placement.sources() == 1
                        ? stage.select()
                        : stage.select().withAllGroups();
                start(placement, select, sources, context);
                if (placement.scans().containsKey(Segment.LOCAL)) {
                    String statement = placement.statement(Segment.LOCAL, select);
                    sources.runHere(() -> spool(snapshot, statement, select, context));
                    // Local tables go by the root's column names, which no snapshot protects.
                    if (!isAsRecorded(placement.archive().table().row())) {
                        return null;
                    }
                }
            }
            return sources.await();
        } catch (IOException | SQLException | RuntimeException e) {
            cancellation.check();
            if (placement != null
                    && !placement
                            .identity()
                            .equals(coordinator
                                    .get(sql -> place(sql, stage, caller))
                                    .identity())) {
                return null;
            }
            throw e;
        }
    }

    private Placement place(Sql sql, Stage stage, String caller) {
        Source table = tables.byId(sql, stage.tableId())
                .orElseThrow(() -> new QueryException(
                        QueryException.UNDEFINED_TABLE, "no managed table has id " + stage.tableId()));
        List<Column> columns = table.columnsIn(stage.select().node());
        if (!table.table().row().current() || !stage.columnTypes().equals(Stage.columnTypes(stage.select(), table))) {
            throw new QueryException(
                            QueryException.SERIALIZATION_FAILURE, "the table's schema changed while the query started")
                    .hint("Try again.");
        }
        if (!Tables.mayRead(sql, caller, table.table(), columns)
                || !columns.stream().allMatch(Column::builtin)) {
            throw new QueryException(
                    QueryException.NO_PRIVILEGE,
                    "permission denied for table " + table.table().name());
        }
        return Placement.read(sql, table, stage.select(), line.archive());
    }

    private boolean isAsRecorded(TableRow before) {
        return line.site()
                .coordinator()
                .get(sql -> TableRow.byId(sql, before.id()))
                .filter(now -> now.current() && now.shapeVersion() == before.shapeVersion())
                .isPresent();
    }

    private void start(Placement placement, Select select, Gathering sources, Context context) {
        if (!placement.archive().files().isEmpty()) {
            Select overFiles = select.withFrom(Expr.of(Expr.Kind.TABLE, "archive"));
            sources.start(() ->
                    scratch.spool(engine.runPartial(overFiles, placement.archive(), context), context.cancellation()));
        }
        placement.scans().keySet().stream()
                .filter(shard -> !shard.equals(Segment.LOCAL))
                .forEach(shard -> sources.start(() -> {
                    try (Borrowed transaction =
                            new Borrowed(line.site().shards().get(shard), context.cancellation())) {
                        transaction.sql().execute("SET TRANSACTION READ ONLY; " + context.settings());
                        return spool(transaction, placement.statement(shard, select), select, context);
                    }
                }));
    }

    private Rows spool(Borrowed transaction, String statement, Select select, Context context)
            throws IOException, SQLException {
        return scratch.spool(transaction.rows(statement, select.targets().size()), context.cancellation());
    }

    private static Context context(Stage stage, Cancellation cancellation) {
        return new Context(stage.timeZone(), stage.dateStyle(), cancellation);
    }
}
