package io.shardline.gateway.rows;

import io.shardline.gateway.sql.QueryException;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Set;

/** Carries a client's wish to stop to whatever works for it at that moment. */
public final class Cancellation {
    private final Set<Stopper> running = new HashSet<>();
    private volatile boolean requested;

    /** Interrupts a piece of work from another thread. */
    public interface Stopper {
        void stop() throws SQLException;
    }

    /** While it is open, a request reaches the stopper. */
    public interface Watch extends AutoCloseable {
        @Override
        void close();
    }

    /** Stoppers run under the lock, so that none hits a connection that has gone on to serve somebody else. */
    public synchronized void request() {
        requested = true;
        for (Stopper stopper : running) {
            try {
                stopper.stop();
            } catch (SQLException expected) {
                // The work has ended by itself, or will at its next check.
            }
        }
    }

    public void reset() {
        requested = false;
    }

    public void check() {
        if (requested) {
            throw new QueryException(QueryException.CANCELED, "canceling statement due to user request");
        }
    }

    public synchronized Watch watch(Stopper stopper) {
        check();
        running.add(stopper);
        return () -> forget(stopper);
    }

    private synchronized void forget(Stopper stopper) {
        running.remove(stopper);
    }
}
