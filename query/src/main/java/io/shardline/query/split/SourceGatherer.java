package io.shardline.query.split;

import io.shardline.query.rows.Cancellation;
import io.shardline.query.rows.RowStream;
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
final class SourceGatherer implements AutoCloseable {
    private final Executor threads;
    private final Cancellation own = new Cancellation();
    private final Cancellation.Watch link;
    private final List<CompletableFuture<Void>> started = new ArrayList<>();
    private final Queue<RowStream> results = new ConcurrentLinkedQueue<>();
    private final AtomicReference<Throwable> failure = new AtomicReference<>();

    SourceGatherer(Executor threads, Cancellation client) {
        this.threads = threads;
        link = client.watch(own::request);
    }

    Cancellation cancellation() {
        return own;
    }

    void start(RowStream.Opener source) {
        started.add(CompletableFuture.runAsync(() -> runHere(source), threads));
    }

    void runHere(RowStream.Opener source) {
        try {
            results.add(source.open());
        } catch (IOException | SQLException | RuntimeException | Error e) {
            failure.compareAndSet(null, e);
            own.request();
        }
    }

    /** The rows of all sources, which are then the caller's to close. */
    RowStream await() throws IOException, SQLException {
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
        List<RowStream> all = List.copyOf(results);
        results.clear();
        return RowStream.concat(
                        all.stream().<RowStream.Opener>map(rows -> () -> rows).toList())
                .onClose(() -> all.forEach(RowStream::close));
    }

    @Override
    public void close() {
        link.close();
        own.request();
        started.forEach(CompletableFuture::join);
        results.forEach(RowStream::close);
    }
}
