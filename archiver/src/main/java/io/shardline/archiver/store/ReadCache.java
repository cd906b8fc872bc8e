package io.shardline.archiver.store;

import static io.shardline.archiver.store.RemoteFile.BLOCK_BYTES;
import static java.util.stream.Collectors.toSet;

import io.shardline.archiver.store.RemoteFile.Extent;
import io.shardline.archiver.store.RemoteFile.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Local copies of remote files, and of named parts of them. The least recently used go first; only open ones can take it
 * past its limit.
 */
final class ReadCache {
    private static final String WHOLE = "";
    private static final Logger LOG = LoggerFactory.getLogger(ReadCache.class);

    private final Workspace workspace;
    private final long limit;
    private final Map<Id, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);
    private long bytes;

    interface Fetcher {
        void fetch(List<Extent> extents, Path target) throws IOException;
    }

    private record Id(String key, String part) {}

    private static final class Entry {
        /** Held while downloading, and never taken by a thread that holds the cache's monitor. */
        final Lock filling = new ReentrantLock();

        final Set<Extent> held = ConcurrentHashMap.newKeySet();
        final BitSet blocks = new BitSet();
        volatile @Nullable Path path;
        long size;
        int pins;
        boolean evicted;
    }

    ReadCache(Workspace workspace, long limit) {
        this.workspace = workspace;
        this.limit = limit;
    }

    LocalFile openWhole(String key, Frame download) throws IOException {
        return open(key, WHOLE, download, List.of(), (none, target) -> {});
    }

    synchronized boolean hasWhole(String key) {
        Entry entry = entries.get(new Id(key, WHOLE));
        Path path = entry == null ? null : entry.path;
        return path != null && Files.exists(path);
    }

    LocalFile open(String key, String part, Frame frame, List<Extent> extents, Fetcher fetcher) throws IOException {
        Id id = new Id(key, part);
        Entry entry = pin(id);
        try {
            Path path = entry.path;
            if (path == null || !entry.held.containsAll(extents)) {
                path = fill(entry, frame, extents, fetcher);
            }
            return new LocalFile(path, () -> unpin(id, entry));
        } catch (IOException | RuntimeException | Error e) {
            unpin(id, entry);
            throw e;
        }
    }

    private Path fill(Entry entry, Frame frame, List<Extent> extents, Fetcher fetcher) throws IOException {
        try {
            entry.filling.lockInterruptibly();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw Parallel.interrupted();
        }
        try {
            Path path = entry.path;
            if (path == null) {
                path = create(entry, frame);
            }
            List<Extent> missing = extents.stream()
                    .filter(extent -> !entry.held.contains(extent))
                    .toList();
            makeRoom(entry, missing);
            fetcher.fetch(missing, path);
            entry.held.addAll(missing);
            return path;
        } finally {
            entry.filling.unlock();
        }
    }

    private Path create(Entry entry, Frame frame) throws IOException {
        // Each copy gets a new path, so that nothing a reader has cached by path can be stale.
        Path path = workspace.fresh();
        try {
            grow(entry, (frame.create(path) + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES);
            entry.path = path;
            return path;
        } catch (IOException | RuntimeException e) {
            Files.deleteIfExists(path);
            throw e;
        }
    }

    private void makeRoom(Entry entry, List<Extent> extents) {
        long before = entry.blocks.cardinality();
        for (Extent extent : extents) {
            long last = extent.localStart() + extent.length() - 1;
            entry.blocks.set((int) (extent.localStart() / BLOCK_BYTES), (int) (last / BLOCK_BYTES) + 1);
        }
        grow(entry, (entry.blocks.cardinality() - before) * BLOCK_BYTES);
    }

    synchronized Set<String> keys() {
        return entries.keySet().stream().map(Id::key).collect(toSet());
    }

    /** Drops the file's copy and all its parts. */
    synchronized void evict(String key) {
        entries.keySet().stream().filter(id -> id.key().equals(key)).toList().forEach(this::evict);
    }

    private void evict(Id id) {
        Entry entry = entries.remove(id);
        if (entry != null) {
            entry.evicted = true;
            if (entry.pins == 0) {
                discard(entry);
            }
        }
    }

    /** An entry starts afresh if a cleaner of temporary folders has taken its file. */
    private synchronized Entry pin(Id id) {
        Entry known = entries.get(id);
        Path path = known == null ? null : known.path;
        if (path != null && !Files.exists(path)) {
            evict(id);
        }
        Entry entry = entries.computeIfAbsent(id, absent -> new Entry());
        entry.pins++;
        return entry;
    }

    private synchronized void grow(Entry entry, long more) {
        bytes += more;
        entry.size += more;
        trim();
    }

    private synchronized void unpin(Id id, Entry entry) {
        if (--entry.pins == 0 && (entry.evicted || entry.path == null)) {
            entries.remove(id, entry);
            discard(entry);
        }
        trim();
    }

    private void trim() {
        for (Iterator<Entry> oldest = entries.values().iterator(); bytes > limit && oldest.hasNext(); ) {
            Entry entry = oldest.next();
            if (entry.pins == 0) {
                oldest.remove();
                discard(entry);
            }
        }
    }

    private void discard(Entry entry) {
        bytes -= entry.size;
        Path path = entry.path;
        try {
            if (path != null) {
                Files.deleteIfExists(path);
            }
        } catch (IOException e) {
            LOG.warn("Cannot delete the cached file {}: {}", path, e.toString());
        }
    }
}
