package io.shardline.archiver;

import io.shardline.archiver.column.ColumnDigest;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/** Proves that a file holds what was exported. */
public final class Verifier {
    /** The kilobytes that all verifications together may hold in memory. Chunks of huge values have to take turns. */
    private static final int BUDGET =
            (int) Math.min(1 << 20, Runtime.getRuntime().maxMemory() / 4 / 1024);

    private static final Semaphore MEMORY = new Semaphore(BUDGET, true);

    private Verifier() {}

    /** Decodes every value, and compares each column's hash, NULL count and range with those expected. */
    public static void verify(Path file, FileInfo expected) throws IOException {
        try (ArchiveFile archive = ArchiveFile.open(file)) {
            if (!archive.info().equals(expected)) {
                throw new IOException(file + " is not the expected file: its footer describes other rows");
            }
            List<ColumnDigest> leaves = digests(archive);
            for (int i = 0; i < expected.columns().size(); i++) {
                FileColumn column = expected.columns().get(i);
                if (!FileColumn.of(archive.schema(), i, leaves, expected.rows(), column.members())
                        .equals(column)) {
                    throw new IOException(
                            file + " is damaged: column \"" + column.name() + "\" differs from what was exported");
                }
            }
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }

    private static List<ColumnDigest> digests(ArchiveFile archive) {
        List<ColumnDigest> leaves = new ArrayList<>();
        archive.schema().layouts().forEach(layout -> leaves.add(ColumnDigest.empty(layout)));
        int count = leaves.size();
        List<ColumnDigest> chunks = IntStream.range(0, archive.groups() * count)
                .parallel()
                .mapToObj(i -> digest(archive, i / count, i % count))
                .toList();
        for (int i = 0; i < chunks.size(); i++) {
            leaves.set(i % count, leaves.get(i % count).then(chunks.get(i)));
        }
        return leaves;
    }

    private static ColumnDigest digest(ArchiveFile archive, int group, int leaf) {
        int needed = (int) Math.max(0, Math.min(BUDGET, archive.memoryToRead(group, leaf) / 1024));
        MEMORY.acquireUninterruptibly(needed);
        try {
            return archive.digest(group, leaf);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            MEMORY.release(needed);
        }
    }

    /** The CRC32C of the whole file. */
    public static long crc(Path file) throws IOException {
        CRC32C crc = new CRC32C();
        byte[] buffer = new byte[64 << 10];
        try (InputStream in = Files.newInputStream(file)) {
            for (int read = in.read(buffer); read >= 0; read = in.read(buffer)) {
                crc.update(buffer, 0, read);
            }
        }
        return crc.getValue();
    }
}
