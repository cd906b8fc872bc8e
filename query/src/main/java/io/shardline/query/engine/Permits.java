package io.shardline.query.engine;

import io.shardline.query.rows.Cancellation;
import io.shardline.query.sql.QueryException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Limits how much work of one kind runs at once. A cancel ends the wait for a permit. */
public final class Permits {
    private static final int POLL_MILLIS = 50;

    private final Semaphore free;

    public Permits(int count) {
        free = new Semaphore(count, true);
    }

    public boolean acquire(Duration patience, Cancellation cancellation) {
        long start = System.nanoTime();
        try {
            while (!free.tryAcquire(POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                cancellation.check();
                if (System.nanoTime() - start > patience.toNanos()) {
                    return false;
                }
            }
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new QueryException(QueryException.CANCELED, "the gateway is stopping", e);
        }
    }

    /** For work that never waits for a client, so that the queue always moves. */
    public void await(Cancellation cancellation) {
        acquire(Duration.ofDays(365), cancellation);
    }

    public void release() {
        free.release();
    }
}
