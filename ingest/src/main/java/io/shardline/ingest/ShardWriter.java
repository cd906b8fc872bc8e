package io.shardline.ingest;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException;
import io.shardline.support.Threads;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A request's one transaction on one database. Work on it runs in order, beside the thread that reads the input. */
final class ShardWriter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ShardWriter.class);
    private static final Executor WORKERS = Executors.newCachedThreadPool(Threads.named("ingest"));
    private static final int QUEUED = 4;

    private final Sql sql;
    private final IngestOptions options;
    private final String label;
    private final boolean root;
    private final Deque<CompletableFuture<Void>> queue = new ArrayDeque<>();
    private CompletableFuture<Void> last = CompletableFuture.completedFuture(null);

    ShardWriter(Database database, IngestOptions options, String label, boolean root) {
        this.label = label;
        this.options = options;
        this.root = root;
        sql = database.borrow();
        try {
            begin();
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    private void begin() {
        sql.jdbc(connection -> {
            connection.setAutoCommit(false);
            return true;
        });
        sql.execute(Sql.onBehalf(options.timeZone(), "ISO, " + Objects.requireNonNullElse(options.dateOrder(), "MDY")));
        sql.execute(label);
        if (root) {
            // The user's triggers and defaults expect the role's own search path and row security.
            sql.useRolePath();
            sql.execute("SET LOCAL row_security = on");
        }
    }

    /** Waits while too much is queued. A failure ends the writer, and is thrown by a later call. */
    void submit(Consumer<Sql> work) {
        if (queue.size() == QUEUED) {
            await(queue.remove());
        }
        last = last.thenRunAsync(() -> work.accept(sql), WORKERS);
        queue.add(last);
    }

    void awaitQueue() {
        await(last);
    }

    /** The session, once all queued work is done. */
    Sql sql() {
        awaitQueue();
        return sql;
    }

    /** Starts a new transaction, in which queued work that has failed can find out why. It will not be committed. */
    void startOver() {
        sql.jdbc(connection -> {
            connection.rollback();
            return true;
        });
        begin();
    }

    void commit() {
        sql().jdbc(connection -> {
            connection.commit();
            return true;
        });
    }

    private static void await(CompletableFuture<Void> work) {
        try {
            work.join();
        } catch (CompletionException e) {
            throw ShardlineException.of(Objects.requireNonNullElse(e.getCause(), e));
        }
    }

    /** Rolls back what was not committed. */
    @Override
    public void close() {
        last.exceptionally(reported -> null).join();
        try (Sql session = sql) {
            session.connection().rollback();
        } catch (SQLException | ShardlineException e) {
            LOG.debug("The server rolls back a session that is gone", e);
        }
    }
}
