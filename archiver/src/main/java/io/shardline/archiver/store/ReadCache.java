package io.shardline.archiver.store;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Local copies of remote files. The least recently used go first; only open ones can take it past its limit. */
final class ReadCache {
    private static final Logger LOG = LoggerFactory.getLogger(ReadCache.class);

    private final Workspace workspace;
    private final long limit;
    private final Source source;
    private final Map<String, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);
    private long bytes;

    interface Source {
        void download(String key, Path target) throws IOException;
    }

    /** Its monitor is held while downloading, and is never taken by a thread that holds the cache's. */
    private static final class Entry {
        volatile @Nullable Path path;
        long size;
        int pins;
        boolean evicted;
    }

    ReadCache(Workspace workspace, long limit, Source source) {
        this.workspace = workspace;
        this.limit = limit;
        this.source = source;
    }

    LocalFile open(String key) throws IOException {
        Entry entry = pin(key);
        try {
            synchronized (entry) {
                Path path = entry.path;
                if (path == null || !Files.exists(path)) {
                    path = download(key, entry);
                }
                return new LocalFile(path, () -> unpin(key, entry));
            }
        } catch (IOException | RuntimeException e) {
            unpin(key, entry);
            throw e;
        }
    }

    private Path download(String key, Entry entry) throws IOException {
        // Each download gets a new path, so that nothing a reader has cached by path can be stale.
        Path path = workspace.fresh();
        try {
            source.download(key, path);
            loaded(entry, path, Files.size(path));
            return path;
        } catch (IOException | RuntimeException e) {
            Files.deleteIfExists(path);
            throw e;
        }
    }

    synchronized Set<String> keys() {
        return Set.copyOf(entries.keySet());
    }

    synchronized void evict(String key) {
        Entry entry = entries.remove(key);
        if (entry != null) {
            entry.evicted = true;
            if (entry.pins == 0) {
                discard(entry);
            }
        }
    }

    private synchronized Entry pin(String key) {
        Entry entry = entries.computeIfAbsent(key, absent -> new Entry());
        entry.pins++;
        return entry;
    }

    private synchronized void loaded(Entry entry, Path path, long size) {
        bytes += size - entry.size;
        entry.size = size;
        entry.path = path;
        trim();
    }

    private synchronized void unpin(String key, Entry entry) {
        if (--entry.pins == 0 && (entry.evicted || entry.path == null)) {
            entries.remove(key, entry);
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
