package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.time.Duration;
import java.util.List;

/**
 * A file that the table's archived partitions are in now.
 *
 * @param age since it was begun, on the database's clock
 */
public record LiveFile(Segment segment, long blockId, Duration age) {
    /** Those that overlap the range and are smaller than the limit, in time order. */
    public static List<LiveFile> within(Sql sql, int tableId, TimeRange range, long bytesBelow) {
        return sql.list(
                "SELECT p.block_id, extract(epoch FROM now() - s.created_at)::bigint AS age, " + Segment.columns("s")
                        + """
                 FROM shardline.segment s
                JOIN shardline.range_partition p ON (p.table_id, p.range_start, p.segment_id) = (s.table_id, s.range_start, s.id)
                WHERE s.table_id = ? AND s.shard IS NULL AND s.due_at IS NULL AND s.range_end > ? AND s.range_start < ?
                  AND s.bytes < ? AND p.state = 'archived'
                ORDER BY s.range_start
                """,
                row -> new LiveFile(
                        Segment.of(row, "s"), row.number("block_id"), Duration.ofSeconds(row.number("age"))),
                tableId,
                range.start(),
                range.end(),
                bytesBelow);
    }
}
