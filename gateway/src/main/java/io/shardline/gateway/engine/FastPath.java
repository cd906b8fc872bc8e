package io.shardline.gateway.engine;

import io.shardline.gateway.fast.DuckDb;
import io.shardline.gateway.fast.FastQuery;
import io.shardline.gateway.fast.Source;
import io.shardline.gateway.postgres.Builtins;
import io.shardline.gateway.postgres.Collations;
import io.shardline.gateway.postgres.Zones;
import io.shardline.gateway.rows.Cancellation;
import io.shardline.gateway.rows.Rows;
import io.shardline.gateway.rows.Scratch;
import io.shardline.gateway.rules.Decline;
import io.shardline.gateway.sql.Expr;
import io.shardline.gateway.sql.Select;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;

/** Runs queries in DuckDB, and bounds how many hold its memory at once. */
public final class FastPath {
    /** An open stream keeps its buffers for as long as the client likes. */
    private static final long BYTES_PER_STREAM = 64 << 20;

    private static final int MAX_STREAMS = 16;

    private final DuckDb duckDb;
    private final Builtins builtins;
    private final Collations collations;
    private final Zones zones;
    private final Scratch scratch;
    private final Semaphore streams;
    private final Permits spoolers =
            new Permits(Math.max(2, Runtime.getRuntime().availableProcessors() / 2));

    public FastPath(
            DuckDb duckDb, long memoryBytes, Builtins builtins, Collations collations, Zones zones, Scratch scratch) {
        this.duckDb = duckDb;
        this.builtins = builtins;
        this.collations = collations;
        this.zones = zones;
        this.scratch = scratch;
        streams = new Semaphore((int) Math.min(MAX_STREAMS, memoryBytes / BYTES_PER_STREAM));
    }

    /** Throws {@link Decline} unless the rules cover the whole query. */
    FastQuery compile(Select select, Source source, Context context) {
        return new FastQuery(select, source, zones.named(context.timeZone()), collations, builtins);
    }

    /** Whether DuckDB can be left to apply this condition, whatever the rows hold. */
    boolean isSafe(Expr condition, Source source, Context context) {
        try {
            return !compile(Select.scan(List.of(Expr.NULL), Expr.NONE, condition), source, context)
                    .isGuarded();
        } catch (Decline e) {
            return false;
        }
    }

    Rows run(FastQuery query, Cancellation cancellation) throws IOException, SQLException {
        if (!query.isGuarded() && streams.tryAcquire()) {
            try {
                return duckDb.run(query, cancellation).onClose(streams::release);
            } catch (SQLException | RuntimeException | Error e) {
                streams.release();
                throw e;
            }
        }
        // Those ahead in the queue wait for no client, so it always moves.
        spoolers.acquire(Duration.ofDays(365), cancellation);
        try {
            return scratch.spool(duckDb.run(query, cancellation), cancellation);
        } finally {
            spoolers.release();
        }
    }
}
