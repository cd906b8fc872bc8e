package io.shardline.archiver;

import io.shardline.archiver.column.ColumnDigest;
import io.shardline.archiver.parquet.GroupWriter;
import io.shardline.archiver.type.ColumnMapping;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/** Writes the rows of queries and of other files to one Parquet file. */
public final class Exporter {
    private final FileSpec spec;
    private final ColumnMapping[] mappings;

    /** Gives an export its rows. It is asked again if a value turns out to need its column stored as text. */
    public interface Feed {
        void into(RowGroupFiller file) throws IOException, SQLException;
    }

    private Exporter(FileSpec spec) {
        this.spec = spec;
        mappings = spec.columns().stream()
                .map(column -> column.builtin()
                        ? ColumnMapping.natural(column.type()).orElse(ColumnMapping.TEXT)
                        : ColumnMapping.TEXT)
                .toArray(ColumnMapping[]::new);
    }

    /** Exports one query; see {@link RowGroupFiller#addQuery}. */
    public static WrittenFile export(Connection connection, ExportRequest request, Path target, LongConsumer onBytes)
            throws IOException, SQLException {
        FileSpec spec = new FileSpec(
                request.table(),
                request.segmentId(),
                List.of(request.from(), request.to()),
                null,
                request.columns(),
                request.sortBy(),
                request.bloom());
        return export(
                spec, file -> file.addQuery(connection, request.expressions(), request.source()), target, onBytes);
    }

    /**
     * Leaves no file when it fails. The file is not synced; storing it does that.
     *
     * @param onBytes is told of raw bytes as they are read; it may block to throttle, or throw to stop
     */
    public static WrittenFile export(FileSpec spec, Feed rows, Path target, LongConsumer onBytes)
            throws IOException, SQLException {
        Exporter exporter = new Exporter(spec);
        Optional<WrittenFile> written = Optional.empty();
        try {
            // This loop ends, because each repeat stores more columns as text, and text can hold any value.
            while (written.isEmpty()) {
                written = exporter.attempt(rows, target, onBytes);
            }
            return written.get();
        } finally {
            if (written.isEmpty()) {
                Files.deleteIfExists(target);
            }
        }
    }

    private Optional<WrittenFile> attempt(Feed rows, Path target, LongConsumer onBytes)
            throws IOException, SQLException {
        int[] sortBy = spec.sortBy().stream()
                .mapToInt(spec::positionOf)
                .filter(position -> position >= 0)
                .toArray();
        try (GroupWriter writer = new GroupWriter(target, fields(), sortBy)) {
            PartitionTally tally = new PartitionTally(spec);
            RowGroupFiller filler = new RowGroupFiller(spec, writer, mappings, tally, onBytes);
            rows.into(filler);
            BitSet unfit = filler.finish();
            if (!unfit.isEmpty()) {
                unfit.stream().forEach(column -> mappings[column] = ColumnMapping.TEXT);
                return Optional.empty();
            }
            FileInfo info = tally.describe(describe(writer.digests()));
            writer.finish(info.toFooter());
            return Optional.of(new WrittenFile(info, writer.bytes(), writer.crc()));
        }
    }

    private List<GroupWriter.Field> fields() {
        List<GroupWriter.Field> fields = new ArrayList<>();
        for (int i = 0; i < mappings.length; i++) {
            ColumnSpec column = spec.columns().get(i);
            fields.add(new GroupWriter.Field(
                    column.id(),
                    column.name(),
                    mappings[i].layout(),
                    spec.bloom().contains(column.id())));
        }
        return fields;
    }

    private List<FileColumn> describe(List<ColumnDigest> digests) {
        return IntStream.range(0, mappings.length)
                .mapToObj(i -> FileColumn.of(spec.columns().get(i), mappings[i], digests.get(i)))
                .toList();
    }
}
