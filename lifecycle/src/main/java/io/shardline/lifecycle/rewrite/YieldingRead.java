package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.PeriodicTasks;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * Runs a long read, and ends it as BUSY when a statement waits for its locks. A schema change that waits for the read
 * would otherwise hold up all the traffic that queues behind it.
 */
public final class YieldingRead {
    /** Whose waiting ends the read. */
    public enum To {
        ANYONE,
        /** Sessions other than Shardline's own, whose waits are short and are tried again. */
        THE_APPLICATION
    }

    private final Duration period;
    private final To waiters;
    private final String reason;
    private final String remedy;

    /** It looks for waiters once in each {@code period}. The reason and the remedy make up the error. */
    public YieldingRead(Duration period, To waiters, String reason, String remedy) {
        this.period = period;
        this.waiters = waiters;
        this.reason = reason;
        this.remedy = remedy;
    }

    /** The read must use sessions on that database whose application_name is {@code reader}, which no others share. */
    public <T> T run(Database database, String reader, Supplier<T> read) {
        AtomicBoolean gaveWay = new AtomicBoolean();
        try (PeriodicTasks tasks = new PeriodicTasks()) {
            tasks.every(period, "giving way", () -> database.run(sql -> endIfBlocking(sql, reader, gaveWay)));
            return read.get();
        } catch (ShardlineException e) {
            throw gaveWay.get() ? Kind.BUSY.error(reason, remedy) : e;
        }
    }

    private void endIfBlocking(Sql sql, String reader, AtomicBoolean gaveWay) {
        List<String> blockers = sql.texts("""
                SELECT pid FROM pg_stat_activity WHERE application_name = ? AND pid IN (
                    SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
                    WHERE NOT granted AND (? OR application_name NOT LIKE 'shardline%'))
                """, reader, waiters == To.ANYONE);
        for (String pid : blockers) {
            gaveWay.set(true);
            // A session that waits to send its rows ignores a cancel. The name shows that it still runs the read.
            sql.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ?::integer AND application_name = ?",
                    pid,
                    reader);
        }
    }
}
