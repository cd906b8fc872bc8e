package io.shardline.archiver;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.parquet.ChunkReader;
import io.shardline.archiver.type.ColumnMapping;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An open Parquet file that Shardline wrote. Whatever is wrong with it surfaces as an IOException that names it. */
final class ArchiveFile implements Closeable {
    private final Path path;
    private final FileChannel channel;
    private final ChunkReader reader;
    private final FileInfo info;
    private final List<ColumnMapping> mappings = new ArrayList<>();

    private ArchiveFile(Path path, FileChannel channel) throws IOException {
        this.path = path;
        this.channel = channel;
        reader = new ChunkReader(channel);
        info = FileInfo.fromFooter(reader.metadata());
        for (FileColumn column : info.columns()) {
            mappings.add(column.mapping());
        }
        if (reader.rows() != info.rows()) {
            throw new IOException("it holds " + reader.rows() + " rows instead of " + info.rows());
        }
    }

    static ArchiveFile open(Path path) throws IOException {
        FileChannel channel = FileChannel.open(path);
        try {
            return new ArchiveFile(path, channel);
        } catch (IOException | RuntimeException e) {
            channel.close();
            throw unreadable(path, e);
        }
    }

    FileInfo info() {
        return info;
    }

    ColumnMapping mapping(int column) {
        return mappings.get(column);
    }

    int groups() {
        return reader.groups();
    }

    long rows(int group) {
        return reader.rows(group);
    }

    long memoryToRead(int group, int column) {
        return reader.memoryToRead(group, column);
    }

    Chunk read(int group, int column) throws IOException {
        try {
            return reader.read(group, column, mapping(column).layout());
        } catch (IOException | RuntimeException e) {
            throw unreadable(path, e);
        }
    }

    /** Fails unless the caller has an id for each column. */
    void requireIds(List<Integer> ids) throws IOException {
        if (ids.size() != mappings.size()) {
            throw new IOException(path + " has " + mappings.size() + " columns instead of " + ids.size());
        }
    }

    /** The numbers of the group's rows that are in the span, or of all its rows if that is null. */
    int[] rowsIn(int group, List<Integer> ids, KeyColumn.@Nullable Span span) throws IOException {
        IntStream all = IntStream.range(0, Math.toIntExact(rows(group)));
        if (span == null) {
            return all.toArray();
        }
        int column = ids.indexOf(span.id());
        if (!reader.mayHold(group, column, span.from(), span.to())) {
            return new int[0];
        }
        ValueBuffer keys = read(group, column).values();
        return all.filter(row -> keys.number(row) >= span.from() && keys.number(row) < span.to())
                .toArray();
    }

    private static IOException unreadable(Path path, Exception cause) {
        return new IOException("Cannot read " + path + ": " + cause.getMessage(), cause);
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
