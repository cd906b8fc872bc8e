package io.shardline.archiver.store;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A folder for this process's temporary files, among those of others. A lock on a file beside it shows that its owner
 * lives; the operating system drops that lock however the owner dies, and then any other may remove the folder.
 */
public final class Workspace implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Workspace.class);
    private static final String PREFIX = "shardline-";
    private static final String LOCK = ".lock";
    private static final long SWEEP_NANOS = TimeUnit.MINUTES.toNanos(1);

    /**
     * The lock files that this process holds. Closing any channel to a file drops the whole process's lock on it, so
     * the sweep must not open them.
     */
    private static final Set<String> OURS = ConcurrentHashMap.newKeySet();

    private final Path parent;
    private @Nullable Held held;
    private long sweptAt = System.nanoTime();

    private record Held(String name, FileChannel lock) {}

    public Workspace(Path parent) {
        this.parent = parent;
        sweep();
    }

    /** A path that nothing else uses, and where no file is yet. */
    public synchronized Path fresh() throws IOException {
        if (System.nanoTime() - sweptAt > SWEEP_NANOS) {
            sweptAt = System.nanoTime();
            sweep();
        }
        // The folder is claimed again if its lock file is gone, which happens when a sweep caught it before it was
        // locked, or a cleaner of /tmp took it.
        while (held == null || !Files.exists(parent.resolve(held.name() + LOCK))) {
            release();
            held = claim();
        }
        return Files.createDirectories(parent.resolve(held.name())).resolve(UUID.randomUUID() + ".tmp");
    }

    private Held claim() throws IOException {
        String name = PREFIX + UUID.randomUUID();
        OURS.add(name);
        FileChannel lock = FileChannel.open(Files.createDirectories(parent).resolve(name + LOCK), CREATE_NEW, WRITE);
        try {
            lock.lock();
            return new Held(name, lock);
        } catch (IOException e) {
            lock.close();
            throw e;
        }
    }

    private void sweep() {
        synchronized (OURS) {
            try (DirectoryStream<Path> locks = Files.newDirectoryStream(parent, PREFIX + "*" + LOCK)) {
                for (Path lock : locks) {
                    removeIfDead(lock);
                }
            } catch (IOException | UncheckedIOException e) {
                LOG.debug("Nothing swept in {}", parent, e);
            }
        }
    }

    private void removeIfDead(Path lockFile) {
        String name = lockFile.getFileName().toString().replace(LOCK, "");
        if (OURS.contains(name)) {
            return;
        }
        try (FileChannel lock = FileChannel.open(lockFile, WRITE)) {
            if (lock.tryLock() != null) {
                remove(name);
            }
        } catch (IOException e) {
            LOG.debug("Left {} for a later sweep", lockFile, e);
        }
    }

    private void remove(String name) throws IOException {
        Path folder = parent.resolve(name);
        if (Files.isDirectory(folder)) {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
                for (Path file : files) {
                    Files.deleteIfExists(file);
                }
            }
            Files.delete(folder);
        }
        Files.deleteIfExists(parent.resolve(name + LOCK));
    }

    private void release() throws IOException {
        Held old = held;
        held = null;
        if (old != null) {
            try {
                remove(old.name());
            } finally {
                old.lock().close();
                OURS.remove(old.name());
            }
        }
    }

    @Override
    public synchronized void close() {
        try {
            release();
        } catch (IOException e) {
            LOG.warn("Temporary files remain in {} until the next start: {}", parent, e.toString());
        }
    }
}
