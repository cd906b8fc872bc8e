package io.shardline.gateway.parallel;

import io.shardline.gateway.rows.Cancellation;
import io.shardline.gateway.rows.Rows;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;

/** Sources that work at once. The first to fail stops the others, and its error is the one that is reported. */
final class Gathering implements AutoCloseable {
    private final Executor threads;
    private final Cancellation own = new Cancellation();
    private final Cancellation.Watch link;
    private final List<CompletableFuture<Void>> started = new ArrayList<>();
    private final Queue<Rows> results = new ConcurrentLinkedQueue<>();
    private final AtomicReference<Throwable> failure = new AtomicReference<>();

    Gathering(Executor threads, Cancellation client) {
        this.threads = threads;
        link = client.watch(own::request);
    }

    Cancellation cancellation() {
        return own;
    }

    void start(Rows.Opener source) {
        started.add(CompletableFuture.runAsync(() -> runHere(source), threads));
    }

    void runHere(Rows.Opener source) {
        try {
            results.add(source.open());
        } catch (IOException | SQLException | RuntimeException | Error e) {
            failure.compareAndSet(null, e);
            own.request();
        }
    }

    /** The rows of all sources, which are then the caller's to close. */
    Rows await() throws IOException, SQLException {
        started.forEach(CompletableFuture::join);
        Throwable first = failure.get();
        if (first instanceof IOException e) {
            throw e;
        } else if (first instanceof SQLException e) {
            throw e;
        } else if (first instanceof RuntimeException e) {
            throw e;
        } else if (first instanceof Error e) {
            throw e;
        }
        List<Rows> all = List.copyOf(results);
        results.clear();
        return Rows.concat(all.stream().<Rows.Opener>map(rows -> () -> rows).toList())
                .onClose(() -> all.forEach(Rows::close));
    }

    @Override
    public void close() {
        link.close();
        own.request();
        started.forEach(CompletableFuture::join);
        results.forEach(Rows::close);
    }
}
