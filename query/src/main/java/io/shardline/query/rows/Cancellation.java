package io.shardline.query.rows;

import io.shardline.query.sql.QueryException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;

/** Carries a client's wish to stop to whatever works for it at that moment. */
public final class Cancellation {
    private final Set<Stopper> running = new HashSet<>();
    private volatile boolean requested;
    private volatile long requestedAt;

    /** Interrupts a piece of work from another thread. */
    public interface Stopper {
        void stop() throws SQLException;
    }

    /** A stopper's registration. Until it is closed, a request to cancel reaches that stopper. */
    public interface Watch extends AutoCloseable {
        @Override
        void close();
    }

    /**
     * Asks the work to stop, without waiting for the stoppers, which may take long. An interrupt can be missed, so ask
     * again if the work goes on.
     */
    public void request() {
        if (!requested) {
            requestedAt = System.nanoTime();
            requested = true;
        }
        repeat();
    }

    /** Interrupts the work once more, if a cancel has been requested. */
    public void repeat() {
        if (requested) {
            CancellableWork.THREADS.execute(this::stopAll);
        }
    }

    /** Stoppers run under the lock, so that none hits a connection that has gone on to serve somebody else. */
    private synchronized void stopAll() {
        if (!requested) {
            return;
        }
        for (Stopper stopper : running) {
            try {
                stopper.stop();
            } catch (SQLException expected) {
                // The work has ended by itself, or will at its next check.
            }
        }
    }

    /** Waits for stoppers that are under way, so that none hits the next statement. */
    public synchronized void reset() {
        requested = false;
    }

    /** Whether a cancel was requested longer ago than this. */
    public boolean isOlderThan(Duration age) {
        return requested && System.nanoTime() - requestedAt > age.toNanos();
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
