package io.shardline.query.rows;

import io.shardline.query.sql.QueryException;
import io.shardline.support.Threads;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs work that may ignore a cancel on another thread, so that its client can stop waiting for it. */
public final class CancellableWork {
    /** Statements are walked recursively, so threads need a large stack. Its unused pages cost no memory. */
    public static final long STACK_BYTES = 16 << 20;

    public static final Executor THREADS = Executors.newCachedThreadPool(Threads.named("gateway-work", STACK_BYTES));

    private static final int POLL_MILLIS = 50;

    /** The client's cancellation is reset for its next statement, so the work gets one of its own. */
    public interface Work {
        RowStream open(Cancellation own) throws SQLException;
    }

    private CancellableWork() {}

    /** The work's rows. After a cancel this throws at once, and rows that come later are closed. */
    public static RowStream await(Cancellation client, Work work) throws SQLException {
        client.check();
        Cancellation own = new Cancellation();
        CompletableFuture<RowStream> result = new CompletableFuture<>();
        THREADS.execute(() -> {
            try {
                result.complete(work.open(own));
            } catch (SQLException | RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        });
        try {
            return poll(result, client);
        } catch (QueryException e) {
            var unused = result.thenAccept(RowStream::close);
            stop(own, result);
            throw e;
        }
    }

    private static RowStream poll(CompletableFuture<RowStream> result, Cancellation client) throws SQLException {
        while (true) {
            try {
                return result.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
            } catch (TimeoutException e) {
                client.check();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new QueryException(QueryException.CANCELED, "the gateway is stopping", e);
            } catch (ExecutionException e) {
                if (e.getCause() instanceof SQLException failure) {
                    throw failure;
                } else if (e.getCause() instanceof RuntimeException failure) {
                    throw failure;
                } else if (e.getCause() instanceof Error failure) {
                    throw failure;
                }
                throw new IllegalStateException(e);
            }
        }
    }

    /** DuckDB forgets an interrupt that comes between two of its phases, so it is sent until the work has ended. */
    private static void stop(Cancellation own, CompletableFuture<RowStream> result) {
        if (!result.isDone()) {
            own.request();
            CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, THREADS).execute(() -> stop(own, result));
        }
    }
}
