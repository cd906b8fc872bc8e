package io.shardline.gateway.parallel;

import io.shardline.catalog.sql.Sql;
import io.shardline.gateway.engine.Route;
import io.shardline.gateway.engine.Routes;
import io.shardline.gateway.fast.Source;
import io.shardline.gateway.parallel.Blocks.Block;
import io.shardline.gateway.postgres.Builtins;
import io.shardline.gateway.rows.Cancellation;
import io.shardline.gateway.rules.Decline;
import io.shardline.gateway.rules.Decline.Reason;
import io.shardline.gateway.rules.Literals;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.QueryException;
import io.shardline.gateway.sql.Select;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Rewrites one caller's statement so that each block that can be split reads its first stage from the gateway. */
final class Planner {
    static final String REQUEST = "plan";

    /**
     * What {@code shardline.plan} sends.
     *
     * @param written the oids of the roots that the caller's transaction has write locks under
     * @param constants null until the caller has computed them
     */
    record Request(
            String sql,
            String timeZone,
            String dateStyle,
            List<String> path,
            List<String> written,
            boolean report,
            @Nullable String constants) {
        static Request of(Expr call) {
            if (call.args().size() != 7) {
                throw QueryException.unsupported("this request");
            }
            return new Request(
                    call.arg(0).text(),
                    call.arg(1).text(),
                    call.arg(2).text(),
                    names(call.arg(3)),
                    names(call.arg(4)),
                    call.arg(5).text().equals("t"),
                    call.arg(6).is(Expr.Kind.NULL) ? null : call.arg(6).text());
        }

        static List<String> names(Expr array) {
            return Literals.elements(array.text()).stream()
                    .filter(Objects::nonNull)
                    .toList();
        }
    }

    /** With neither a statement nor a query for constants, the caller runs its own statement. */
    record Plan(
            @Nullable String statement,
            String report,
            @Nullable String constantsQuery) {}

    /** What all planners share. */
    record Tools(Tables tables, Describer describer, Builtins builtins, FirstStages stages, Routes routes) {}

    private record Candidate(Source table, Split split) {}

    private final Tools tools;
    private final Sql sql;
    private final Request request;
    private final String caller;
    private final Cancellation cancellation;
    private final List<String> report = new ArrayList<>();
    private Decline obstacle = Reason.TABLE.because("no SELECT reads one managed table alone");

    Planner(Tools tools, Sql sql, Request request, String caller, Cancellation cancellation) {
        this.tools = tools;
        this.sql = sql;
        this.request = request;
        this.caller = caller;
        this.cancellation = cancellation;
    }

    Plan plan() {
        Plan plan = tryTo(this::split);
        if (plan == null) {
            tools.routes().note(new Route("plain", obstacle.reason().label()), "shardline.query");
            return new Plan(null, "Runs plainly: " + obstacle.getMessage(), null);
        }
        if (plan.statement() != null) {
            tools.routes().note(new Route("split", "none"), "shardline.query");
        }
        return plan;
    }

    private Plan split() {
        Reason.SESSION.unless(
                request.path().stream()
                        .filter(schema -> !schema.startsWith("pg_temp"))
                        .findFirst()
                        .orElse("")
                        .equals("pg_catalog"),
                "pg_catalog is not first on the search path");
        Constants constants = new Constants(request.constants());
        Map<Block, Candidate> candidates = new LinkedHashMap<>();
        for (Block block : Blocks.in(request.sql(), why -> obstacle = Reason.CONSTRUCT.because(why))) {
            Candidate candidate = tryTo(() -> candidate(block, constants));
            if (candidate != null) {
                candidates.put(block, candidate);
            }
        }
        if (!candidates.isEmpty() && constants.arePending()) {
            return new Plan(null, "", constants.query());
        }
        Reason.TABLE.unless(constants.fit(), "the table changed meanwhile");
        // A block that is split holds no other, so they come in order and do not overlap.
        StringBuilder statement = new StringBuilder();
        int copied = 0;
        for (Map.Entry<Block, Candidate> entry : candidates.entrySet()) {
            String replacement = tryTo(() -> rewrite(entry.getValue()));
            if (replacement != null) {
                statement.append(request.sql(), copied, entry.getKey().start()).append(replacement);
                copied = entry.getKey().end();
            }
        }
        if (copied == 0) {
            throw obstacle;
        }
        report.add("The rest runs in this session");
        return new Plan(statement + " " + request.sql().substring(copied), String.join("\n", report), null);
    }

    private @Nullable Candidate candidate(Block block, Constants constants) {
        Source source = tools.tables().named(sql, block.table(), request.path()).orElse(null);
        if (source == null) {
            return null;
        }
        ManagedTable table = source.table();
        Reason.TABLE.unless(table.row().isSettled(), "the schema of " + table.name() + " is changing");
        Reason.SESSION.unless(
                !request.written().contains(Long.toString(table.row().root())),
                "the transaction has written to " + table.name());
        Select resolved = Names.resolve(block.select(), table.shape());
        Split split = new Split(resolved, source, constants, tools.builtins());
        // Conditions from outside would no longer reach the partitions.
        Reason.CONSTRUCT.unless(
                !block.nested() || split.reduces(),
                "a subquery that neither aggregates nor limits is better left to PostgreSQL");
        return new Candidate(source, split);
    }

    private String rewrite(Candidate candidate) {
        Source source = candidate.table();
        Split split = candidate.split();
        Tables.rival(sql, split.block().node(), request.path()).ifPresent(rival -> {
            throw Reason.SESSION.because(rival + " is on the search path");
        });
        Reason.SESSION.unless(
                Tables.mayRead(
                        sql,
                        caller,
                        source.table(),
                        source.columnsIn(split.block().node())),
                "the role may not read these columns");
        Select first = split.firstStage(select -> tools.describer().describe(sql, select, source));
        Stage stage = new Stage(
                source.table().id(), Stage.columnTypes(first, source), request.timeZone(), request.dateStyle(), first);
        String second = split.secondStage(stage.request());
        if (request.report()) {
            report.add("First stage on " + source.table().name() + ": " + readable(first, source));
            report.addAll(tools.stages().explain(sql, stage, source, cancellation));
        }
        return second;
    }

    private static String readable(Select stage, Source source) {
        return Select.of(stage.node()
                        .rewrite(node -> node.is(Expr.Kind.COLUMN)
                                ? Expr.column(source.column(node.text()).name())
                                : node))
                .toString()
                .replace("pg_catalog.", "");
    }

    /** Null, with the obstacle noted, if the step meets something that it does not understand. */
    private <T> @Nullable T tryTo(Supplier<@Nullable T> step) {
        try {
            return step.get();
        } catch (Decline e) {
            obstacle = e;
        } catch (QueryException e) {
            cancellation.check();
            obstacle = Reason.CONSTRUCT.because(String.valueOf(e.getMessage()));
        }
        return null;
    }
}
