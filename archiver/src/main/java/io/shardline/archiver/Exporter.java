package io.shardline.archiver;

import io.shardline.archiver.column.ColumnDigest;
import io.shardline.archiver.parquet.GroupWriter;
import io.shardline.archiver.parquet.PartChecksums;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/** Writes the rows of queries and of other files to one Parquet file. */
public final class Exporter {
    /** Gives an export its rows. */
    public interface Feed {
        void into(RowGroupFiller file) throws IOException, SQLException;
    }

    private Exporter() {}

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
        boolean written = false;
        try {
            WrittenFile file = write(spec, rows, target, onBytes);
            written = true;
            return file;
        } finally {
            if (!written) {
                Files.deleteIfExists(target);
            }
        }
    }

    private static WrittenFile write(FileSpec spec, Feed rows, Path target, LongConsumer onBytes)
            throws IOException, SQLException {
        FileSchema schema = FileSchema.of(spec);
        MemberColumns members = new MemberColumns(schema);
        try (GroupWriter writer = new GroupWriter(
                target,
                schema.parquet(),
                schema.layouts(),
                positions(spec, spec.sortBy()),
                positions(spec, spec.bloom()),
                members::fill)) {
            PartitionTally tally = new PartitionTally(spec);
            RowGroupFiller filler = new RowGroupFiller(spec, schema, writer, tally, onBytes);
            rows.into(filler);
            filler.finish();
            List<ColumnDigest> leaves = writer.digests();
            FileInfo info = tally.describe(IntStream.range(0, spec.columns().size())
                    .mapToObj(i -> FileColumn.of(schema, i, leaves, tally.rows(), members.paths(i)))
                    .toList());
            PartChecksums.Whole whole = writer.finish(info.toFooter());
            return new WrittenFile(info, whole.bytes(), whole.crc());
        }
    }

    private static int[] positions(FileSpec spec, List<Integer> ids) {
        return ids.stream()
                .mapToInt(spec::positionOf)
                .filter(position -> position >= 0)
                .toArray();
    }
}
