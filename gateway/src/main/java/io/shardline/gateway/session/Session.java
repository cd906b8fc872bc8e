package io.shardline.gateway.session;

import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.DatabaseException;
import io.shardline.gateway.engine.Context;
import io.shardline.gateway.fast.Source;
import io.shardline.gateway.parallel.Requests;
import io.shardline.gateway.rows.Cancellation;
import io.shardline.gateway.rows.Rows;
import io.shardline.gateway.rows.Tuple;
import io.shardline.gateway.sql.Command;
import io.shardline.gateway.sql.Command.Verb;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.Expr.Kind;
import io.shardline.gateway.sql.QueryException;
import io.shardline.gateway.sql.Select;
import io.shardline.gateway.wire.Backend;
import io.shardline.lifecycle.archive.Run;
import io.shardline.lifecycle.table.ManagedTable;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one backend of the coordinator has open here: a transaction and its cursors. */
public final class Session implements Backend {
    private static final int MAX_CURSORS = 10_000;

    private final Services services;
    private final Cancellation cancellation;
    private final Map<String, Cursor> cursors = new HashMap<>();
    private @Nullable Transaction transaction;
    private @Nullable Cursor justFetched;
    private boolean failed;
    private String clientName = "";

    public Session(Services services, Cancellation cancellation) {
        this.services = services;
        this.cancellation = cancellation;
    }

    @Override
    public void named(String applicationName) {
        clientName = applicationName;
    }

    @Override
    public Result execute(Command command, List<@Nullable String> parameters) throws IOException, SQLException {
        justFetched = null;
        if (command instanceof Command.Control control) {
            return Result.done(control(control.verb(), control.name()));
        }
        if (command instanceof Command.Declare declare) {
            return declare(declare.cursor(), Select.of(declare.select().node().bind(parameters)));
        }
        if (command instanceof Command.Fetch fetch) {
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
                    Rows.of(List.of(Tuple.of(Estimates.plan(explain.select(), tables(explain.select()))))));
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
            Run.Archived run = archived(insert.table());
            active().log().wrote(run);
            return LateInsert.run(insert, parameters, active().table(run), run.range(), active().writer());
        } catch (DatabaseException e) {
            cancellation.check();
            throw Failures.ofUncancelledInsert(e);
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
                    transaction =
                            new Transaction(services, cancellation, name.equals(Command.SERIALIZABLE), clientName);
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
        cursors.put(name, new Cursor(open(select), select.targets().size(), active().savepoints()));
        active().log().opened(name, select);
        return Result.done("DECLARE CURSOR");
    }

    private void closeCursor(String name) {
        cursor(name).close();
        cursors.remove(name);
        active().log().closed(name);
    }

    private Rows open(Select select) {
        active();
        if (Requests.isRequest(select)) {
            return services.requests().open(select, cancellation);
        }
        if (StatementLog.isAsked(select)) {
            return active().log().answer(select);
        }
        Optional<String[]> size = Estimates.size(select, table -> active().read(run(table)));
        if (size.isPresent()) {
            return Rows.of(List.of(Tuple.of(size.get())));
        }
        return services.engine()
                .run(Estimates.withoutSample(select), tables(select), Context.ofForeignScan(cancellation));
    }

    /** A change to no row is no change. One by ctid is to a row that the client has found already. */
    private Result modify(Command.Modify modify, Select matches) throws IOException, SQLException {
        if (matches.where().contains(node -> node.is(Kind.COLUMN, Source.CTID))) {
            throw readOnly(modify.verb(), modify.table());
        }
        try (Rows rows = open(matches.withLimit(Expr.number(1)))) {
            if (rows.next() != null) {
                throw readOnly(modify.verb(), modify.table());
            }
        }
        return modify.returning() == 0
                ? Result.done(modify.verb() + " 0")
                : new Result(modify.verb(), modify.returning(), Rows.of(List.of()));
    }

    private QueryException readOnly(String verb, Expr name) {
        Run.Archived run = archived(name);
        ManagedTable table = active().table(run);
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

    private Map<Expr, Source> tables(Select select) {
        Transaction reader = active();
        Map<Expr, Source> tables = new HashMap<>();
        select.node().find(Kind.TABLE).forEach(table -> tables.computeIfAbsent(table, name -> reader.read(run(name))));
        return tables;
    }

    /** Runs are the only tables that the gateway has. */
    private static Run run(Expr table) {
        boolean ours = table.is(Kind.TABLE) && table.args().equals(List.of(Expr.of(Kind.NAME, Run.SCHEMA)));
        return Run.parse(table.text()).filter(run -> ours).orElseThrow(() -> undefined(table));
    }

    private static Run.Archived archived(Expr table) {
        if (run(table) instanceof Run.Archived archived) {
            return archived;
        }
        throw undefined(table);
    }

    private static QueryException undefined(Expr table) {
        return new QueryException(QueryException.UNDEFINED_TABLE, "relation " + table + " is not in the archive");
    }

    private Cursor cursor(String name) {
        active();
        Cursor cursor = cursors.get(name);
        if (cursor == null) {
            throw new QueryException(QueryException.UNDEFINED_CURSOR, "cursor \"" + name + "\" does not exist");
        }
        return cursor;
    }

    private Transaction active() {
        if (failed) {
            throw new QueryException(
                    QueryException.FAILED_TRANSACTION,
                    "current transaction is aborted, commands ignored until end of transaction block");
        }
        return begun();
    }

    private Transaction begun() {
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
        return Failures.describe(cause);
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
    public void idle() {
        if (justFetched != null) {
            justFetched.readAhead();
        }
    }

    /** Ends the transaction; what it has not committed is undone. */
    @Override
    public void close() {
        cursors.values().forEach(Cursor::close);
        cursors.clear();
        if (transaction != null) {
            transaction.close();
        }
        transaction = null;
        failed = false;
    }
}
