package io.shardline.archiver.store;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A stored file of which this machine has no whole copy. An interrupt ends any of its reads at once. */
public interface RemoteFile {
    /** A hole takes no room on the disk, and any other byte takes a block of this size. */
    int BLOCK_BYTES = 4096;

    /** Bytes of the stored file, with their CRC32C and their position in a local part. */
    record Extent(long start, long length, int crc, long localStart) {}

    /** Makes a local file, with holes where its extents will go. */
    interface Frame {
        /** Returns the number of bytes that are not in a hole. */
        long create(Path path) throws IOException;
    }

    /**
     * Reads some bytes, which are neither checked nor cached.
     *
     * @throws DamagedFileException if the stored file has another size
     */
    byte[] read(long start, int length) throws IOException;

    /**
     * A local file in the read cache that holds these extents, and any that were fetched earlier under its name. Every
     * other extent starts with a zero, even while it is being fetched.
     *
     * @param extents in the order of their starts
     * @throws DamagedFileException if an extent does not match its checksum, or the stored file has another size
     */
    LocalFile part(String name, Frame frame, List<Extent> extents) throws IOException;
}
