package io.shardline.gateway.wire;

import io.shardline.query.rows.CancellableWork;
import io.shardline.query.rows.Cancellation;
import io.shardline.query.sql.Command;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Lets a backend read ahead after a FETCH, on another thread, so that a rollback can stop it. postgres_fdw sends no
 * cancel before that rollback, since it does not know that we are busy.
 */
final class WorkAhead {
    private final Backend backend;
    private final Cancellation cancellation;

    /** Cursors that were declared after the last savepoint, and so end with any rollback. */
    private final Set<String> youngCursors = new HashSet<>();

    private boolean fetched;
    private boolean fetchedYoungCursor;
    private CompletableFuture<Void> work = CompletableFuture.completedFuture(null);

    WorkAhead(Backend backend, Cancellation cancellation) {
        this.backend = backend;
        this.cancellation = cancellation;
    }

    /** Must be called with each command before it runs, to keep track of the cursors. */
    void note(Command command) {
        fetched = command instanceof Command.Fetch;
        if (command instanceof Command.Fetch fetch) {
            fetchedYoungCursor = youngCursors.contains(fetch.cursor());
        } else if (command instanceof Command.Declare declare) {
            youngCursors.add(declare.cursor());
        } else if (command instanceof Command.Control control) {
            switch (control.verb()) {
                case BEGIN, SAVEPOINT -> youngCursors.clear();
                case CLOSE -> youngCursors.remove(control.name());
                default -> {}
            }
        }
    }

    void start() {
        if (fetched && backend.hasIdleWork()) {
            work = CompletableFuture.runAsync(backend::idle, CancellableWork.THREADS);
        }
        fetched = false;
    }

    boolean isDone() {
        return work.isDone();
    }

    /** Waits for the work, or stops it if the message ends its cursor. */
    void finishBefore(char type, MessageStream.Body message) {
        if (type == 'Q' && (message.startsWith("ABORT") || (fetchedYoungCursor && message.startsWith("ROLLBACK")))) {
            stop();
        }
        work.join();
    }

    void stop() {
        if (!work.isDone()) {
            cancellation.request();
        }
        work.join();
    }
}
