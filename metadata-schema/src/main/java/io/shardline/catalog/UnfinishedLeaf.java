package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;

/**
 * An adopted table that is not ready for archiving, because its range check is not valid yet.
 *
 * @param sliced whether it holds several partitions
 */
public record UnfinishedLeaf(long segmentId, String name, boolean sliced) {
    public static List<UnfinishedLeaf> of(Sql sql, int tableId, String rangeCheck) {
        return sql.list(
                """
                SELECT s.id, s.name, count(*) > 1 AS sliced
                FROM shardline.segment s JOIN shardline.range_partition p ON p.segment_id = s.id
                WHERE s.table_id = ? AND s.shard = ? AND EXISTS (
                    SELECT FROM pg_constraint WHERE conrelid = to_regclass(s.name) AND conname = ? AND NOT convalidated)
                GROUP BY s.id ORDER BY s.range_start
                """,
                row -> new UnfinishedLeaf(row.number("id"), row.text("name"), row.flag("sliced")),
                tableId,
                Segment.LOCAL,
                rangeCheck);
    }
}
