package io.shardline.ingest.format;

import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * How long the rows of all inputs may be. Any input may have short rows. One that meets a long row waits for a turn, and
 * keeps it to its end, because its buffers never shrink.
 */
public final class RowLimit {
    private static final int SHORT = 1 << 20;

    /** A row is held several times over: in the parser's buffer, as strings, as UTF-8 and escaped for COPY. */
    private static final long HEAP_PER_CHARACTER = 20;

    private static final Duration PATIENCE = Duration.ofMinutes(5);

    private final int maxLine;
    private final Semaphore turns;

    /** Long rows get up to half of the heap. */
    public RowLimit(int maxLine) {
        this.maxLine = maxLine;
        long fitting = Runtime.getRuntime().maxMemory() / 2 / (HEAP_PER_CHARACTER * Math.max(maxLine, SHORT));
        turns = new Semaphore((int) Math.max(1, fitting), true);
    }

    Allowance newAllowance() {
        return new Allowance();
    }

    /** The limit for one input. */
    final class Allowance implements AutoCloseable {
        private boolean hasTurn;

        int characters() {
            return hasTurn ? maxLine : Math.min(maxLine, SHORT);
        }

        boolean canGrow() {
            return characters() < maxLine;
        }

        void grow() {
            try {
                hasTurn = turns.tryAcquire(PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            if (!hasTurn) {
                throw Kind.BUSY.error(
                        "Other inputs with very long rows hold the memory that this one needs",
                        "Send it again, or give Java a larger heap");
            }
        }

        @Override
        public void close() {
            if (hasTurn) {
                hasTurn = false;
                turns.release();
            }
        }
    }
}
