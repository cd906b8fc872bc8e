package io.shardline.archiver.store;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Where archived files live. Keys are relative paths with '/'. Safe for any number of threads. */
public interface Store extends AutoCloseable {
    /** What to do about a file that is in cold storage. */
    String COLD_REMEDY = "Restore it, copy it over itself in the class STANDARD, and exempt the store's prefix from the"
            + " lifecycle rule or archive tier that moved it";

    /** A fresh local path to export to. What a dead process leaves there is swept away. */
    Path scratch() throws IOException;

    /** The file is whole and durable on return, and after a failure whole or absent. Always consumes {@code scratch}. */
    void put(String key, Path scratch) throws IOException;

    /**
     * Makes a file readable on this machine until the result is closed.
     *
     * @throws java.nio.file.NoSuchFileException naming the key
     */
    LocalFile open(String key) throws IOException;

    /** The file, which should have this size, to be read in parts. Nothing if {@link #open} needs no download. */
    default Optional<RemoteFile> remoteFile(String key, long size) {
        return Optional.empty();
    }

    /** Replaces a small file atomically. */
    void write(String key, byte[] small) throws IOException;

    /** Reads a small file, never from a cache. */
    Optional<byte[]> read(String key) throws IOException;

    /** Does nothing if the file is already gone. */
    void delete(String key) throws IOException;

    /** The keys that start with {@code prefix}, sorted. */
    List<String> list(String prefix) throws IOException;

    /** The keys that start with {@code prefix} and are kept offline, as in Glacier. */
    default List<String> inColdStorage(String prefix) throws IOException {
        return List.of();
    }

    /** The keys in the local read cache. {@link #put} does not fill it, so reading a file back is a true test. */
    Set<String> cached();

    /** Makes the next {@link #open} read from the store again. */
    void evict(String key);

    /** The store's location, for people. */
    String describe();

    @Override
    void close();
}
