package io.shardline.gateway.engine;

import io.shardline.gateway.fast.ParquetFile;
import io.shardline.gateway.fast.Source;
import io.shardline.gateway.postgres.Builtins;
import io.shardline.gateway.rows.Rows;
import io.shardline.gateway.rules.Decline;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.Expr.Kind;
import io.shardline.gateway.sql.Select;
import io.shardline.lifecycle.table.Column;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers a SELECT over files: skips what it can, and sends each batch down the fast path or else the exact one. */
public final class Engine {
    private static final Logger log = LoggerFactory.getLogger(Engine.class);

    private final FastPath fast;
    private final ExactPath exact;
    private final Builtins builtins;
    private final Routes routes;

    public Engine(FastPath fast, ExactPath exact, Builtins builtins, Routes routes) {
        this.fast = fast;
        this.exact = exact;
        this.builtins = builtins;
        this.routes = routes;
    }

    /** Does no work until the first row is asked for. */
    public Rows run(Select select, Map<Expr, Source> tables, Context context) {
        Source only = tables.get(select.from().withoutAlias());
        if (only == null || select.node().find(Kind.TABLE).size() > 1) {
            return Rows.concat(List.of(() -> {
                routes.note(new Route("exact", "join"), "not a query on one table");
                return exact.run(select, tables::get, context);
            }));
        }
        Source source = only.prune(select.where());
        OptionalLong limit = limit(select);
        if (builtins.isAggregated(select)
                || select.distinct()
                || select.offset().isPresent()
                || limit.isEmpty()
                || !(select.orderBy().isEmpty() || isInKeyOrder(select, source))) {
            return inBatches(select, source, List.of(source.files()), context);
        }
        return inBatches(select, source, batches(select, source), context).limit(limit.getAsLong());
    }

    /** For a caller that will group, sort and limit once more: each batch of files gives rows of its own. */
    public Rows runPartial(Select select, Source all, Context context) {
        Source source = all.prune(select.where());
        Rows rows = inBatches(select, source, batches(select, source), context);
        return select.orderBy().isEmpty() || isInKeyOrder(select, source)
                ? rows.limit(limit(select).orElse(Long.MAX_VALUE))
                : rows;
    }

    /** Which path {@link #runPartial} would take, in words. */
    public String explain(Select select, Source source, Context context) {
        try {
            boolean guarded = false;
            for (List<ParquetFile> batch : batches(select, source)) {
                guarded |= fast.compile(select, source.with(batch), context).isGuarded();
            }
            return guarded ? "fast path, unless a value is unusual" : "fast path";
        } catch (Decline e) {
            return "exact path, because of " + e.getMessage();
        }
    }

    private static List<List<ParquetFile>> batches(Select select, Source source) {
        if (isInKeyOrder(select, source)) {
            return Batches.inKeyOrder(
                    source.files(),
                    source.table().shape().key(),
                    select.orderBy().get(0).text().startsWith("DESC"));
        }
        return Batches.unordered(
                source.files(), select.limit().isPresent() && select.orderBy().isEmpty() ? 1 : Integer.MAX_VALUE);
    }

    private Rows inBatches(Select select, Source source, List<List<ParquetFile>> batches, Context context) {
        return Rows.concat(batches.stream()
                .<Rows.Opener>map(files -> () -> batch(select, source.with(files), context))
                .toList());
    }

    private Rows batch(Select select, Source source, Context context) throws IOException, SQLException {
        Decline decline;
        boolean guarded = false;
        try {
            var query = fast.compile(select, source, context);
            guarded = query.isGuarded();
            Rows rows = fast.run(query, context.cancellation());
            routes.note(
                    Route.FAST,
                    source.files().size() + " files of " + source.table().name());
            return rows;
        } catch (Decline e) {
            decline = e;
        } catch (SQLException e) {
            // No row has been sent, so PostgreSQL can still give its answer, or its error.
            context.cancellation().check();
            if (!guarded) {
                log.warn("DuckDB failed on {}: {}", source.table().name(), e.getMessage());
            }
            decline = guarded
                    ? Decline.Reason.VALUE.because("an unusual value")
                    : Decline.Reason.FAILURE.because("a failure in DuckDB");
        }
        routes.note(
                new Route("exact", decline.reason().label()),
                source.table().name() + ", because of " + decline.getMessage());
        return exact.run(select, table -> source, context);
    }

    private static boolean isInKeyOrder(Select select, Source source) {
        Column key = source.table().shape().key();
        return !select.orderBy().isEmpty()
                && !select.orderBy().get(0).text().startsWith("USING")
                && select.resolve(select.orderBy().get(0).arg(0)).is(Kind.COLUMN, key.remoteName());
    }

    /** The most rows that LIMIT lets through, if that is plain to see. */
    public static OptionalLong limit(Select select) {
        return select.limit().isPresent() ? count(select.limit()) : OptionalLong.of(Long.MAX_VALUE);
    }

    public static OptionalLong count(Expr node) {
        Expr number = node.is(Kind.CAST, "bigint") ? node.arg(0) : node;
        return number.is(Kind.NUMBER) && number.text().matches("\\d{1,15}")
                ? OptionalLong.of(Long.parseLong(number.text()))
                : OptionalLong.empty();
    }
}
