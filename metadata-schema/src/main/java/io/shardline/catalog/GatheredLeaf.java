package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;

/**
 * An adopted table that got its block before the cutover, and still has the check that it was adopted with.
 *
 * @param block the relation that it is a partition of
 */
public record GatheredLeaf(String name, TimeRange range, String block, String check) {
    public static List<GatheredLeaf> of(Sql sql, int tableId, String checkPrefix) {
        return sql.list(
                """
                SELECT s.name, s.range_start, s.range_end, inhparent::regclass AS block, conname
                FROM shardline.segment s JOIN pg_inherits ON inhrelid = CASE WHEN s.shard = ? THEN to_regclass(s.name) END
                JOIN pg_constraint ON conrelid = inhrelid AND starts_with(conname, ?)
                WHERE s.table_id = ? AND s.shard IS NOT NULL ORDER BY s.range_start
                """,
                row -> new GatheredLeaf(row.text("name"), TimeRange.of(row), row.text("block"), row.text("conname")),
                Segment.LOCAL,
                checkPrefix,
                tableId);
    }
}
