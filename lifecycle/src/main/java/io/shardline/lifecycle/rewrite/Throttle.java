package io.shardline.lifecycle.rewrite;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Limits the rate at which all of a node's workers together copy rows. */
public final class Throttle {
    private final long bytesPerSecond;
    private final AtomicLong freeAt = new AtomicLong(System.nanoTime());

    /** As in the configuration, a rate of 0 means no limit. */
    public Throttle(long bytesPerSecond) {
        this.bytesPerSecond = bytesPerSecond;
    }

    /** Waits until this many more bytes may be copied. */
    public void acquire(long bytes) {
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
