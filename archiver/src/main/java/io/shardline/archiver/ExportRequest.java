package io.shardline.archiver;

import java.time.Instant;
import java.util.List;

/**
 * What to put into one file.
 *
 * @param expressions SQL for each column
 * @param source SQL after FROM; may hold WHERE and ORDER BY
 * @param sortBy ids of the columns that order the rows within each row group
 * @param bloom ids of the columns that get Bloom filters
 */
public record ExportRequest(
        String table,
        long segmentId,
        Instant from,
        Instant to,
        List<ColumnSpec> columns,
        List<String> expressions,
        String source,
        List<Integer> sortBy,
        List<Integer> bloom) {

    public ExportRequest {
        if (columns.isEmpty() || columns.size() != expressions.size()) {
            throw new IllegalArgumentException("An export needs columns, and one expression for each");
        }
    }
}
