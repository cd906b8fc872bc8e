package io.shardline.scheduler.cli;

import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** Holds something that must be closed once, by its user or by SIGTERM or Ctrl-C, whichever comes first. */
final class UntilExit<T> implements AutoCloseable {
    private static volatile boolean signalled;

    private final T resource;
    private final Consumer<T> closer;
    private final CountDownLatch closed = new CountDownLatch(1);

    UntilExit(T resource, Consumer<T> closer) {
        this.resource = resource;
        this.closer = closer;
        Runtime.getRuntime()
                .addShutdownHook(new Thread(
                        () -> {
                            signalled = true;
                            close();
                        },
                        "shutdown"));
    }

    /** Whether the JVM is stopping, which fails the work under way for no reason worth a message. */
    static boolean signalled() {
        return signalled;
    }

    T get() {
        return resource;
    }

    void awaitSignal() throws InterruptedException {
        closed.await();
    }

    @Override
    public synchronized void close() {
        try {
            if (closed.getCount() > 0) {
                closer.accept(resource);
            }
        } finally {
            closed.countDown();
        }
    }
}
