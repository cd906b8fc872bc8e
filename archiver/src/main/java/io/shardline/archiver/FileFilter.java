package io.shardline.archiver;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;

/** Copies some of a file's rows into a new file, which has the same columns and the same segment id. */
public final class FileFilter {
    private FileFilter() {}

    /**
     * Keeps the partitions that start within the times, less some rows.
     *
     * @param key the key, with the id that the file itself gives it
     * @param leftOut the numbers of the rows to leave out, counted from 0 through the whole file
     */
    public static WrittenFile copy(Path file, KeyColumn key, Instant from, Instant to, BitSet leftOut, Path target)
            throws IOException {
        FileInfo info = FileInfo.read(file);
        Stream<Instant> starts = info.partitions().stream()
                .map(FileInfo.Share::from)
                .filter(start -> !start.isBefore(from) && start.isBefore(to));
        FileSpec spec = new FileSpec(
                info.table(),
                info.segmentId(),
                Stream.concat(starts, Stream.of(to)).toList(),
                key,
                info.columns().stream().map(FileColumn::spec).toList(),
                List.of(),
                List.of());
        List<Integer> ids = info.columns().stream().map(FileColumn::id).toList();
        try {
            return Exporter.export(spec, rows -> rows.addFile(file, ids, leftOut), target, bytes -> {});
        } catch (SQLException e) {
            throw new IllegalStateException("No query is run", e);
        }
    }
}
