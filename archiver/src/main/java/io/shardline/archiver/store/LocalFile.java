package io.shardline.archiver.store;

import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;

/** A stored file, or a copy of it that stays in the cache until this is closed. */
public final class LocalFile implements AutoCloseable {
    private final Path path;
    private final Runnable release;
    private final AtomicBoolean closed = new AtomicBoolean();

    public LocalFile(Path path, Runnable release) {
        this.path = path;
        this.release = release;
    }

    public Path path() {
        return path;
    }

    @Override
    public void close() {
        if (!closed.getAndSet(true)) {
            release.run();
        }
    }
}
