package io.shardline.gateway.fdw;

import io.shardline.catalog.TimeRange;
import io.shardline.gateway.wire.Backend;
import io.shardline.query.duckdb.FileSource;
import io.shardline.query.engine.QueryContext;
import io.shardline.query.rows.Cancellation;
import io.shardline.query.rows.RowStream;
import io.shardline.query.rows.Tuple;
import io.shardline.query.split.QueryRequests;
import io.shardline.query.sql.Command;
import io.shardline.query.sql.Command.Verb;
import io.shardline.query.sql.Expr;
import io.shardline.query.sql.Expr.Kind;
import io.shardline.query.sql.QueryException;
import io.shardline.query.sql.Select;
import io.shardline.query.sql.TableUse;
import io.shardline.support.DatabaseException;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveRun;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one backend of the coordinator has open here: a transaction and its cursors. */
public final class FdwSession implements Backend {
    private static final int MAX_CURSORS = 10_000;

    private final SessionServices services;
    private final Cancellation cancellation;
    private final Map<String, FdwCursor> cursors = new HashMap<>();
    private @Nullable FdwTransaction transaction;
    private @Nullable FdwCursor justFetched;
    private boolean failed;
    private FdwClient client = new FdwClient("");

    public FdwSession(SessionServices services, Cancellation cancellation) {
        this.services = services;
        this.cancellation = cancellation;
    }

    @Override
    public void named(String applicationName) {
        client = new FdwClient(applicationName);
    }

    @Override
    public Result execute(Command command, List<@Nullable String> parameters) throws IOException, SQLException {
        justFetched = null;
        if (cursors.isEmpty() && transaction != null) {
            // postgres_fdw keeps the cursors of a statement open until its end.
            transaction.runs().endStatement();
        }
        if (command instanceof Command.Control control) {
            return Result.done(control(control.verb(), control.name()));
        }
        if (command instanceof Command.Declare declare) {
            return declare(declare.cursor(), Select.of(declare.select().node().bind(parameters)));
        }
        if (command instanceof Command.Fetch fetch) {
            active().runs().requireLabels();
            justFetched = cursor(fetch.cursor());
            return new Result("FETCH", justFetched.width(), justFetched.fetch(fetch.count()));
        }
        if (command instanceof Command.Query query) {
            return new Result(
                    "SELECT",
                    query.select().targets().size(),
                    open(Select.of(query.select().node().bind(parameters))));
        }
        if (command instanceof Command.Explain explain) {
            return new Result(
                    "SELECT",
                    1,
                    RowStream.of(List.of(Tuple.of(PlannerEstimates.plan(explain.select(), tables(explain.select()))))));
        }
        if (command instanceof Command.Insert insert) {
            return insert(insert, parameters);
        }
        if (command instanceof Command.Modify modify) {
            return modify(modify, Select.of(modify.matches().node().bind(parameters)));
        }
        throw readOnly("TRUNCATE", ((Command.Truncate) command).table());
    }

    private Result insert(Command.Insert insert, List<@Nullable String> parameters) {
        try {
            if (insert.table().equals(LateInsert.RECEIPTS)) {
                return LateInsert.receipts(insert, parameters, active().writer());
            }
            ArchiveRun.Archived run = archived(insert.table());
            active().log().wrote(run);
            return LateInsert.run(insert, parameters, active().runs().table(run), run.range(), active().writer());
        } catch (DatabaseException e) {
            cancellation.check();
            throw ClientErrors.ofUncancelledInsert(e);
        }
    }

    private String control(Verb verb, String name) throws SQLException {
        if (verb == Verb.BEGIN || verb == Verb.ROLLBACK_TO) {
            // A cancel that came too late for its statement must not hit the next one.
            cancellation.reset();
        }
        switch (verb) {
            case BEGIN -> {
                if (transaction == null) {
                    transaction = new FdwTransaction(services, cancellation, name.equals(Command.SERIALIZABLE), client);
                }
            }
            case COMMIT -> {
                // PostgreSQL would answer ROLLBACK, but postgres_fdw would take that for success.
                try {
                    active().commit();
                } finally {
                    close();
                }
            }
            case ROLLBACK -> close();
            case SAVEPOINT -> active().savepoint(name);
            case RELEASE -> {
                int level = active().release(name);
                cursors.values().forEach(cursor -> cursor.released(level));
            }
            case ROLLBACK_TO -> {
                int level = begun().rollbackTo(name);
                failed = false;
                List.copyOf(cursors.keySet()).stream()
                        .filter(cursor -> cursor(cursor).isWithin(level))
                        .forEach(this::closeCursor);
            }
            case CLOSE -> closeCursor(name);
            case SET, DEALLOCATE -> {}
        }
        return verb == Verb.ROLLBACK_TO ? "ROLLBACK" : verb.name();
    }

    private Result declare(String name, Select select) {
        if (cursors.containsKey(name) || cursors.size() >= MAX_CURSORS) {
            throw new QueryException(
                    QueryException.WRONG_STATE, "cursor \"" + name + "\" exists already, or is one too many");
        }
        cursors.put(name, new FdwCursor(open(select), select.targets().size(), active().savepoints()));
        active().log().opened(name, select);
        return Result.done("DECLARE CURSOR");
    }

    private void closeCursor(String name) {
        cursor(name).close();
        cursors.remove(name);
        active().log().closed(name);
    }

    private RowStream open(Select select) {
        active();
        if (QueryRequests.isRequest(select)) {
            return services.requests().open(select, cancellation);
        }
        if (StatementLog.isAsked(select)) {
            return active().log().answer(select);
        }
        Optional<String[]> size = PlannerEstimates.size(
                select, table -> active().runs().read(run(table), new TableUse(table, List.of(), List.of())));
        if (size.isPresent()) {
            return RowStream.of(List.of(Tuple.of(size.get())));
        }
        return services.engine()
                .run(PlannerEstimates.withoutSample(select), tables(select), QueryContext.ofForeignScan(cancellation));
    }

    /**
     * An UPDATE or DELETE succeeds only if it matches no archived row. One that goes by ctid always matches, since the
     * client has found that row already.
     */
    private Result modify(Command.Modify modify, Select matches) throws IOException, SQLException {
        if (matches.where().contains(node -> node.is(Kind.COLUMN, FileSource.CTID))) {
            throw readOnly(modify.verb(), modify.table());
        }
        try (RowStream rows = open(matches.withLimit(Expr.number(1)))) {
            if (rows.next() != null) {
                throw readOnly(modify.verb(), modify.table());
            }
        }
        return modify.returning() == 0
                ? Result.done(modify.verb() + " 0")
                : new Result(modify.verb(), modify.returning(), RowStream.of(List.of()));
    }

    private QueryException readOnly(String verb, Expr name) {
        ArchiveRun.Archived run = archived(name);
        ManagedTable table = active().runs().table(run);
        TimeRange range = run.range();
        String argument = table.name().matches("[\\w.]+")
                ? table.name()
                : "'" + table.name().replace("'", "'\\''") + "'";
        return new QueryException(
                        QueryException.NOT_SUPPORTED,
                        "cannot " + verb + " archived rows of " + table.name() + " (" + range + ")")
                .hint("Bring them back first: shardline run restore --config FILE --table %s --from %s --to %s"
                        .formatted(argument, range.start(), range.end()));
    }

    private Map<Expr, FileSource> tables(Select select) {
        RunReader reader = active().runs();
        Map<Expr, FileSource> tables = new HashMap<>();
        TableUse.allIn(select).forEach(use -> tables.put(use.table(), reader.read(run(use.table()), use)));
        return tables;
    }

    /** Finds the run of archived partitions that a table's name stands for. The gateway has no other tables. */
    private static ArchiveRun run(Expr table) {
        boolean ours = table.is(Kind.TABLE) && table.args().equals(List.of(Expr.of(Kind.NAME, ArchiveRun.SCHEMA)));
        return ArchiveRun.parse(table.text()).filter(run -> ours).orElseThrow(() -> undefined(table));
    }

    private static ArchiveRun.Archived archived(Expr table) {
        if (run(table) instanceof ArchiveRun.Archived archived) {
            return archived;
        }
        throw undefined(table);
    }

    private static QueryException undefined(Expr table) {
        return new QueryException(QueryException.UNDEFINED_TABLE, "relation " + table + " is not in the archive");
    }

    private FdwCursor cursor(String name) {
        active();
        FdwCursor cursor = cursors.get(name);
        if (cursor == null) {
            throw new QueryException(QueryException.UNDEFINED_CURSOR, "cursor \"" + name + "\" does not exist");
        }
        return cursor;
    }

    private FdwTransaction active() {
        if (failed) {
            throw new QueryException(
                    QueryException.FAILED_TRANSACTION,
                    "current transaction is aborted, commands ignored until end of transaction block");
        }
        return begun();
    }

    private FdwTransaction begun() {
        if (transaction == null) {
            throw new QueryException(
                    QueryException.NO_TRANSACTION, "the Shardline gateway works only inside a transaction block");
        }
        return transaction;
    }

    @Override
    public QueryException failed(Throwable cause) {
        failed = transaction != null;
        justFetched = null;
        return ClientErrors.describe(cause);
    }

    @Override
    public char status() {
        return transaction == null ? 'I' : failed ? 'E' : 'T';
    }

    @Override
    public boolean canCommitInAdvance() {
        return transaction != null && !failed && cursors.isEmpty() && transaction.isSureToCommit();
    }

    @Override
    public boolean hasIdleWork() {
        return justFetched != null && justFetched.readsAhead();
    }

    @Override
    public void idle() {
        if (justFetched != null) {
            justFetched.readAhead();
        }
    }

    /** Ends the transaction; what it has not committed is undone. */
    @Override
    public void close() {
        cursors.values().forEach(FdwCursor::close);
        cursors.clear();
        if (transaction != null) {
            transaction.close();
        }
        transaction = null;
        failed = false;
    }
}
