package io.shardline.support;

import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * How often work is tried, and how long to pause in between. Tries go on until both {@code attempts} and
 * {@code patience} are used up. Each pause is about twice the one before it, up to {@code longestPause}.
 */
public record RetryPolicy(int attempts, Duration patience, Duration firstPause, Duration longestPause) {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(20);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(2);

    /** For work that meets a lock or a lease: seven tries in a little over a second. */
    public static final RetryPolicy CONTENTION = upTo(7);

    /** This many tries in all, with pauses from 20 ms up to 2 s. */
    public static RetryPolicy upTo(int attempts) {
        return new RetryPolicy(attempts, Duration.ZERO, FIRST_PAUSE, LONGEST_PAUSE);
    }

    /** Tries until this much time has passed, with pauses from 20 ms up to 2 s. */
    public static RetryPolicy within(Duration patience) {
        return upTo(1).forAtLeast(patience);
    }

    public RetryPolicy forAtLeast(Duration time) {
        return new RetryPolicy(attempts, time, firstPause, longestPause);
    }

    public RetryPolicy pausing(Duration first, Duration longest) {
        return new RetryPolicy(attempts, patience, first, longest);
    }

    public RetryPolicy every(Duration pause) {
        return pausing(pause, pause);
    }

    /** Repeats work that fails as BUSY, and throws the last failure when it gives up. */
    public <T> T whileBusy(Supplier<T> work) {
        return retrying(failure -> failure.kind() == Kind.BUSY, work);
    }

    /** Repeats work whose failure may pass, and throws the last failure when it gives up. */
    public <T> T retrying(Predicate<ShardlineException> mayPass, Supplier<T> work) {
        long began = System.nanoTime();
        for (int made = 1; ; made++) {
            try {
                return work.get();
            } catch (ShardlineException e) {
                if (!mayPass.test(e) || !allowsAnother(made, since(began))) {
                    throw e;
                }
            }
            pause(made - 1);
        }
    }

    /** Polls the condition, at once and after each pause. Returns false if it never held. */
    public boolean await(BooleanSupplier condition) {
        long began = System.nanoTime();
        for (int made = 1; !condition.getAsBoolean(); made++) {
            if (!allowsAnother(made, since(began))) {
                return false;
            }
            pause(made - 1);
        }
        return true;
    }

    /** For a caller that runs its own loop: whether another try may follow those that it has made. */
    public boolean allowsAnother(int attemptsMade, Duration elapsed) {
        return attemptsMade < attempts || elapsed.compareTo(patience) < 0;
    }

    /** Sleeps for half to one and a half times the nominal pause, so that rivals fall out of step. */
    public void pause(int earlierPauses) {
        long nanos = nominalPause(earlierPauses).toNanos();
        try {
            TimeUnit.NANOSECONDS.sleep(nanos / 2 + ThreadLocalRandom.current().nextLong(nanos + 1));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw Kind.FAILED.error("Interrupted", "");
        }
    }

    Duration nominalPause(int earlierPauses) {
        Duration doubled = firstPause.multipliedBy(1L << Math.min(earlierPauses, 20));
        return doubled.compareTo(longestPause) < 0 ? doubled : longestPause;
    }

    private static Duration since(long nanoTime) {
        return Duration.ofNanos(System.nanoTime() - nanoTime);
    }
}
