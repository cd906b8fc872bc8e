package io.shardline.archiver.parquet;

import io.shardline.archiver.column.ColumnDigest;
import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.RowGroup;
import io.shardline.archiver.parquet.ColumnWriter.Encoded;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.schema.MessageType;

/** Writes row groups to a Parquet file, one at a time, while the caller fills the next. */
public final class GroupWriter implements Closeable {
    /** Bloom filters stay in memory until the footer. Once they fill this many bytes, later row groups get none. */
    private static final long BLOOM_BYTES = Runtime.getRuntime().maxMemory() / 16;

    private final List<ColumnLayout> layouts;
    private final int[] sortBy;
    private final List<ColumnWriter> columns = new ArrayList<>();
    private final ChecksummedFile out;
    private final ParquetFileWriter file;
    private CompletableFuture<Void> background = CompletableFuture.completedFuture(null);
    private long bloomBytes;

    public record Field(int id, String name, ColumnLayout layout, boolean bloom) {}

    public GroupWriter(Path path, List<Field> fields, int[] sortBy) throws IOException {
        this.sortBy = sortBy;
        layouts = fields.stream().map(Field::layout).toList();
        MessageType schema = new MessageType(
                "row",
                fields.stream().map(f -> f.layout().field(f.id(), f.name())).toList());
        List<ColumnDescriptor> descriptors = schema.getColumns();
        for (int i = 0; i < fields.size(); i++) {
            columns.add(new ColumnWriter(
                    descriptors.get(i), layouts.get(i), fields.get(i).bloom()));
        }
        out = new ChecksummedFile(path);
        int uncut = Integer.MAX_VALUE;
        file = new ParquetFileWriter(out, schema, ParquetFileWriter.Mode.CREATE, 0, 0, uncut, uncut, false);
        file.start();
    }

    public RowGroup newGroup() {
        return RowGroup.of(layouts);
    }

    /** Waits for the previous group. Its chunks are sorted in place, but the caller may go on reading their sizes. */
    public void write(RowGroup group, boolean inBackground) throws IOException {
        try {
            background.join();
            if (inBackground) {
                background = CompletableFuture.runAsync(() -> append(group), GroupWriter::onNewThread);
            } else if (group.rows() > 0) {
                append(group);
            }
        } catch (CompletionException | UncheckedIOException e) {
            Throwable cause = e.getCause() instanceof UncheckedIOException io ? io.getCause() : e.getCause();
            throw cause instanceof IOException io ? io : new IOException("Cannot encode rows: " + cause, cause);
        }
    }

    private static void onNewThread(Runnable task) {
        Thread thread = new Thread(task, "parquet-writer");
        thread.setDaemon(true);
        thread.start();
    }

    private void append(RowGroup group) {
        group.sortBy(sortBy);
        boolean roomForBloom = bloomBytes < BLOOM_BYTES;
        List<Encoded> chunks = IntStream.range(0, columns.size())
                .parallel()
                .mapToObj(i -> columns.get(i).encode(group.chunk(i), roomForBloom))
                .toList();
        try {
            file.startBlock(group.rows());
            for (int i = 0; i < chunks.size(); i++) {
                Encoded chunk = chunks.get(i);
                columns.get(i).write(chunk, file);
                bloomBytes += chunk.bloom() == null ? 0 : chunk.bloom().getBitsetSize();
            }
            file.endBlock();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The digests are complete once the last group has been written in the foreground. */
    public List<ColumnDigest> digests() {
        return columns.stream().map(ColumnWriter::digest).toList();
    }

    public void finish(Map<String, String> metadata) throws IOException {
        file.end(metadata);
    }

    public long bytes() {
        return out.getPos();
    }

    public long crc() {
        return out.crc();
    }

    @Override
    public void close() throws IOException {
        background.exceptionally(abandoned -> null).join();
        out.close();
    }
}
