package io.shardline.lifecycle.rewrite;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Holds all of a node's copies together to a rate. */
public final class Throttle {
    private final long bytesPerSecond;
    private final AtomicLong freeAt = new AtomicLong(System.nanoTime());

    /** 0 is no limit. */
    public Throttle(long bytesPerSecond) {
        this.bytesPerSecond = bytesPerSecond;
    }

    public void pass(long bytes) {
        if (bytesPerSecond == 0) {
            return;
        }
        long now = System.nanoTime();
        long cost = (long) (1e9 * bytes / bytesPerSecond);
        long until = freeAt.updateAndGet(free -> (free - now > 0 ? free : now) + cost);
        while (until - System.nanoTime() > 0 && !Thread.currentThread().isInterrupted()) {
            LockSupport.parkNanos(until - System.nanoTime());
        }
    }
}
