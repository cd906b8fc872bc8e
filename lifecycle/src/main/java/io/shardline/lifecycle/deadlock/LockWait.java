package io.shardline.lifecycle.deadlock;

import io.shardline.catalog.sql.Sql;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/**
 * One backend's wait for another on one server.
 *
 * @param since tells this wait from the backend's next one
 */
record LockWait(Backend waiter, Backend blocker, Instant since) {
    /** Starts the application name of a connection that works for a session of the coordinator, whose id follows. */
    static final String FOR_SESSION = "shardline_fdw ";

    /** Starts the application name that all connections of one ingest request share. */
    static final String FOR_REQUEST = "shardline_request ";

    /** Longer than the default deadlock_timeout, and than any lock timeout of a scheduled job. */
    private static final Duration LONG_ENOUGH = Duration.ofMillis(1500);

    private static final String SPANS_SERVERS = "usename = session_user AND application_name ^@ ANY (ARRAY['%s', '%s'])"
            .formatted(FOR_SESSION, FOR_REQUEST);

    /**
     * All of this is visible to any role. Several coordinators may share a shard, and their process ids may be equal,
     * so a name counts only on a backend that uses our tables.
     */
    private static final String WAITS = """
            WITH locks AS MATERIALIZED (SELECT * FROM pg_locks),
            named AS MATERIALIZED (
                SELECT pid, application_name FROM pg_stat_activity
                WHERE datname = current_database() AND %s AND pid IN (
                    SELECT pid FROM locks JOIN pg_class ON oid = relation
                    WHERE relnamespace IN (to_regnamespace(?), to_regnamespace('shardline'))))
            SELECT l.pid, l.waitstart, b.pid AS blocker, waiter.application_name AS waiter_name, blocker.application_name AS blocker_name
            FROM (SELECT pid, waitstart FROM locks
                  WHERE NOT granted AND waitstart < clock_timestamp() - ?::interval
                    AND pid IN (SELECT pid FROM pg_stat_activity WHERE datname = current_database()) OFFSET 0) l
            CROSS JOIN unnest(pg_blocking_pids(l.pid)) b (pid)
            LEFT JOIN named waiter ON waiter.pid = l.pid
            LEFT JOIN named blocker ON blocker.pid = b.pid
            """.formatted(SPANS_SERVERS);

    /** A server process. Its name is empty unless it works for a transaction that spans servers. */
    record Backend(String server, int pid, String name) {
        boolean spansServers() {
            return !name.isEmpty();
        }
    }

    /** Cheap, since it does not read the lock table. */
    static boolean anyAcrossServers(Sql sql) {
        return sql.test(
                "SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND "
                        + SPANS_SERVERS + " LIMIT 1");
    }

    /** The waits in this database that have lasted a while. {@code schema} holds our tables there. */
    static List<LockWait> read(Sql sql, String server, String schema) {
        return sql.list(
                WAITS,
                row -> new LockWait(
                        new Backend(server, row.integer("pid"), Objects.toString(row.textOrNull("waiter_name"), "")),
                        new Backend(
                                server, row.integer("blocker"), Objects.toString(row.textOrNull("blocker_name"), "")),
                        row.time("waitstart")),
                schema,
                LONG_ENOUGH);
    }

    /** False if this wait is over, so that a node which comes late does not hit the backend's next statement. */
    boolean cancel(Sql sql) {
        return sql.test(
                "SELECT pg_cancel_backend(pid) FROM pg_locks WHERE pid = ? AND NOT granted AND waitstart = ?",
                waiter.pid(),
                since);
    }
}
