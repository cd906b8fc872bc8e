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
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Writes the rows of a query to one Parquet file. */
public final class Exporter {
    private final ExportRequest request;
    private final ColumnMapping[] mappings;

    private Exporter(ExportRequest request) {
        this.request = request;
        mappings = request.columns().stream()
                .map(column -> column.builtin()
                        ? ColumnMapping.natural(column.type()).orElse(ColumnMapping.TEXT)
                        : ColumnMapping.TEXT)
                .toArray(ColumnMapping[]::new);
    }

    /**
     * Works inside or outside a transaction, and leaves no file when it fails. The session must have ISO dates, postgres
     * intervals, UTC, {@code extra_float_digits} 3 and hex bytea. The file is not synced; storing it does that.
     *
     * @param onBytes is told of raw bytes as they are read; it may block to throttle, or throw to stop
     */
    public static WrittenFile export(Connection connection, ExportRequest request, Path target, LongConsumer onBytes)
            throws IOException, SQLException {
        Exporter exporter = new Exporter(request);
        Optional<WrittenFile> written = Optional.empty();
        try {
            // This loop ends, because each repeat stores more columns as text, and text can hold any value.
            while (written.isEmpty()) {
                written = exporter.attempt(connection, target, onBytes);
            }
            return written.get();
        } finally {
            if (written.isEmpty()) {
                Files.deleteIfExists(target);
            }
        }
    }

    private Optional<WrittenFile> attempt(Connection connection, Path target, LongConsumer onBytes)
            throws IOException, SQLException {
        try (GroupWriter writer = new GroupWriter(target, fields(), positions(request.sortBy()));
                BinaryCopy copy = new BinaryCopy(connection, query())) {
            BitSet unfit = new RowGroupFiller(writer, mappings, onBytes).addAll(copy);
            if (!unfit.isEmpty()) {
                unfit.stream().forEach(column -> mappings[column] = ColumnMapping.TEXT);

                return Optional.empty();
            }

            FileInfo info = describe(copy.rows(), writer.digests());
            writer.finish(info.toFooter());
            return Optional.of(new WrittenFile(info, writer.bytes(), writer.crc()));
        }
    }

    private String query() {
        return IntStream.range(0, mappings.length)
                .mapToObj(i -> mappings[i].select(request.expressions().get(i)))
                .collect(Collectors.joining(", ", "SELECT ", " FROM " + request.source()));
    }

    private List<GroupWriter.Field> fields() {
        List<GroupWriter.Field> fields = new ArrayList<>();
        for (int i = 0; i < mappings.length; i++) {
            ColumnSpec column = request.columns().get(i);
            fields.add(new GroupWriter.Field(
                    column.id(),
                    column.name(),
                    mappings[i].layout(),
                    request.bloom().contains(column.id())));
        }
        return fields;
    }

    private int[] positions(List<Integer> ids) {
        List<Integer> all = request.columns().stream().map(ColumnSpec::id).toList();
        return ids.stream()
                .mapToInt(all::indexOf)
                .filter(position -> position >= 0)
                .toArray();
    }

    private FileInfo describe(long rows, List<ColumnDigest> digests) {
        List<FileColumn> columns = IntStream.range(0, mappings.length)
                .mapToObj(i -> FileColumn.of(request.columns().get(i), mappings[i], digests.get(i)))
                .toList();
        return new FileInfo(request.table(), request.segmentId(), request.from(), request.to(), rows, columns);
    }
}
