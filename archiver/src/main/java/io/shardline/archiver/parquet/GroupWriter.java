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
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.schema.MessageType;

/** Writes row groups to a Parquet file, one at a time, while the caller fills the next. */
public final class GroupWriter implements Closeable {
    /** Bloom filters stay in memory until the footer. Once they fill this many bytes, later row groups get none. */
    private static final long BLOOM_BYTES = Runtime.getRuntime().maxMemory() / 16;

    private final List<ColumnLayout> layouts;
    private final Path path;
    private final int[] sortBy;
    private final Consumer<RowGroup> derive;
    private final List<ColumnWriter> columns = new ArrayList<>();
    private final ChecksummedFile out;
    private final ParquetFileWriter file;
    private CompletableFuture<Void> background = CompletableFuture.completedFuture(null);
    private long bloomBytes;

    /**
     * Columns are given by their places among the schema's leaves.
     *
     * @param derive fills the columns of a sorted group that follow from others
     */
    public GroupWriter(
            Path path,
            MessageType schema,
            List<ColumnLayout> layouts,
            int[] sortBy,
            int[] bloom,
            Consumer<RowGroup> derive)
            throws IOException {
        this.path = path;
        this.layouts = layouts;
        this.sortBy = sortBy;
        this.derive = derive;
        for (ColumnDescriptor descriptor : schema.getColumns()) {
            int leaf = columns.size();
            columns.add(new ColumnWriter(
                    descriptor, layouts.get(leaf), IntStream.of(bloom).anyMatch(wanted -> wanted == leaf)));
        }
        out = new ChecksummedFile(path);
        int uncut = Integer.MAX_VALUE;
        file = new ParquetFileWriter(out, schema, ParquetFileWriter.Mode.CREATE, 0, 0, uncut, uncut, false);
        file.start();
    }

    public RowGroup newGroup() {
        return RowGroup.of(layouts);
    }

    /** Waits for the previous group, and takes this one over. */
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
        derive.accept(group);
        boolean roomForBloom = bloomBytes < BLOOM_BYTES;
        List<Encoded> chunks = IntStream.range(0, columns.size())
                .parallel()
                .mapToObj(i -> columns.get(i).encode(group.chunk(i).padTo(group.rows()), roomForBloom))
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

    public PartChecksums.Whole finish(Map<String, String> metadata) throws IOException {
        file.end(metadata);
        return PartChecksums.addTo(path, out.crc());
    }

    @Override
    public void close() throws IOException {
        background.exceptionally(abandoned -> null).join();
        out.close();
    }
}
