package io.shardline.catalog.sql;

import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.postgresql.util.PSQLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Cuts the connections to one server that would wait for ever. A socket timeout cannot tell a frozen server from a long
 * index build, so this asks the server, over a new connection, whether each silent session is still at work.
 */
final class ConnectionWatchdog implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ConnectionWatchdog.class);

    /** A single failed check may be due to a short outage, or to a message that is just under way. */
    private static final int STRIKES = 2;

    /** A session that waits for us while we wait for it is not at work. */
    private static final String AT_WORK = """
            SELECT pid FROM pg_catalog.pg_stat_activity
            WHERE usename = session_user AND coalesce(wait_event, '') NOT IN ('ClientRead', 'ClientWrite')
            """;

    private final String server;
    private final Connector connector;
    private final Queue<Session> sessions = new ConcurrentLinkedQueue<>();
    private final ScheduledExecutorService thread;

    /** Opens a session whose every read has a time limit. */
    interface Connector {
        Sql connect() throws SQLException;
    }

    private static final class Session {
        final WatchedSocket socket;
        final int pid;
        long lastWait = WatchedSocket.NOT_WAITING;
        int strikes;

        Session(WatchedSocket socket, int pid) {
            this.socket = socket;
            this.pid = pid;
        }

        /** Whether it is still in the same read or write as when this was last asked. */
        boolean staysSilent() {
            long wait = socket.currentWait();
            boolean silent = wait != WatchedSocket.NOT_WAITING && wait == lastWait;
            lastWait = wait;
            strikes = silent ? strikes : 0;
            return silent;
        }
    }

    ConnectionWatchdog(String server, Connector connector, Duration period) {
        this.server = server;
        this.connector = connector;
        thread = Executors.newSingleThreadScheduledExecutor(work -> {
            Thread daemon = new Thread(work, "watchdog of " + server);
            daemon.setDaemon(true);
            return daemon;
        });
        var unused =
                thread.scheduleWithFixedDelay(this::look, period.toMillis(), period.toMillis(), TimeUnit.MILLISECONDS);
    }

    void watch(WatchedSocket socket, int backendPid) {
        sessions.add(new Session(socket, backendPid));
    }

    private void look() {
        try {
            sessions.removeIf(session -> session.socket.isClosed());
            List<Session> silent =
                    sessions.stream().filter(Session::staysSilent).toList();
            if (!silent.isEmpty()) {
                judge(silent);
            }
        } catch (RuntimeException | Error e) {
            // Errors are caught too, because the executor never again runs a task that has thrown.
            LOG.warn("Could not check the connections to {}: {}", server, e.toString());
        }
    }

    private void judge(List<Session> silent) {
        List<Integer> atWork;
        try (Sql sql = connector.connect()) {
            atWork = sql.list(AT_WORK, row -> row.integer("pid"));
        } catch (SQLException | ShardlineException e) {
            if (!isRefusal(e)) {
                silent.forEach(session -> strike(session, server + " has stopped answering"));
            }
            return;
        }
        for (Session session : silent) {
            if (atWork.contains(session.pid)) {
                session.strikes = 0;
            } else {
                strike(session, "the connection to " + server + " carries nothing, although the server is up");
            }
        }
    }

    /** A server that turns us away, as when it has no connection to spare, is alive. */
    private static boolean isRefusal(Exception failure) {
        Exception cause = failure instanceof DatabaseException database ? database.failure() : failure;
        return cause instanceof PSQLException postgres && postgres.getServerErrorMessage() != null;
    }

    private static void strike(Session session, String reason) {
        if (!session.staysSilent() || ++session.strikes < STRIKES) {
            return;
        }
        try {
            session.socket.cut(reason);
        } catch (IOException e) {
            LOG.debug("Could not close a connection", e);
        }
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }
}
