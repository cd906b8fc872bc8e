package io.shardline.archiver.store;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.utils.ThreadFactoryBuilder;

/**
 * Does work that waits for the store on several threads. The caller works through the items itself, and idle helpers
 * join it. So calls can be nested, and a small read never queues behind a large one.
 */
public final class Parallel<T, R> {
    static final int HELPERS = 32;

    private static final Executor POOL = new ThreadPoolExecutor(
            0,
            HELPERS,
            1,
            TimeUnit.MINUTES,
            new SynchronousQueue<>(),
            new ThreadFactoryBuilder()
                    .threadNamePrefix("store-read")
                    .daemonThreads(true)
                    .build());

    private final List<T> items;
    private final Work<T, R> work;
    private final List<@Nullable R> results;
    private final Set<Thread> helpers = new HashSet<>();
    private int next;
    private boolean helperIsComing;
    private @Nullable Throwable failure;

    public interface Work<T, R> {
        R on(T item) throws IOException;
    }

    private Parallel(List<T> items, Work<T, R> work) {
        this.items = items;
        this.work = work;
        results = new ArrayList<>(Collections.nCopies(items.size(), null));
    }

    /**
     * The results, in order. The first failure, or an interrupt of the caller, interrupts the helpers. No work is still
     * running when this returns or throws.
     */
    public static <T, R> List<R> map(List<T> items, Work<T, R> work) throws IOException {
        Parallel<T, R> all = new Parallel<>(items, work);
        all.takeItems();
        return all.await();
    }

    private void takeItems() {
        try {
            for (int item = take(); item >= 0; item = take()) {
                finish(item, work.on(items.get(item)));
            }
        } catch (IOException | RuntimeException | Error e) {
            fail(e);
        }
    }

    /** Helpers are called one by one, so that work which turns out to be quick wakes few. */
    private synchronized int take() throws InterruptedIOException {
        if (failure != null || next == items.size()) {
            return -1;
        }
        if (Thread.currentThread().isInterrupted()) {
            throw interrupted();
        }
        if (!helperIsComing && next + 1 < items.size()) {
            try {
                POOL.execute(this::help);
                helperIsComing = true;
            } catch (RejectedExecutionException allBusy) {
                // One may be free by the next item.
            }
        }
        return next++;
    }

    private void help() {
        synchronized (this) {
            helperIsComing = false;
            helpers.add(Thread.currentThread());
        }
        takeItems();
        synchronized (this) {
            helpers.remove(Thread.currentThread());
            notifyAll();
        }
    }

    private synchronized void finish(int item, R result) {
        results.set(item, result);
    }

    private synchronized void fail(Throwable cause) {
        if (failure == null) {
            failure = cause;
            helpers.forEach(Thread::interrupt);
        }
    }

    private synchronized List<R> await() throws IOException {
        boolean interrupted = false;
        while (!helpers.isEmpty()) {
            try {
                wait();
            } catch (InterruptedException e) {
                interrupted = true;
                fail(interrupted());
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        if (failure instanceof IOException e) {
            throw e;
        } else if (failure instanceof RuntimeException e) {
            throw e;
        } else if (failure instanceof Error e) {
            throw e;
        }
        return results.stream().<R>map(Objects::requireNonNull).toList();
    }

    static InterruptedIOException interrupted() {
        return new InterruptedIOException("The read was interrupted");
    }
}
