package io.shardline.catalog;

import io.shardline.catalog.sql.Row;
import io.shardline.catalog.sql.Sql;
import java.sql.SQLException;
import java.util.List;

/**
 * A partitioned table above some blocks, so that they can be replaced by one without a lock on the root. It is a month,
 * or within a month a day of hour blocks.
 */
public record BlockGroup(long id, TimeRange range) {
    /** In time order, with each group before those inside it. */
    public static List<BlockGroup> overlapping(Sql sql, int tableId, TimeRange range) {
        return sql.list(
                "SELECT * FROM shardline.block_group WHERE table_id = ? AND range_end > ? AND range_start < ? ORDER BY range_start, range_end DESC",
                BlockGroup::of,
                tableId,
                range.start(),
                range.end());
    }

    public static BlockGroup add(Sql sql, int tableId, TimeRange range) {
        return sql.one(
                "INSERT INTO shardline.block_group (id, table_id, range_start, range_end) VALUES (?, ?, ?, ?) RETURNING *",
                BlockGroup::of,
                Block.nextId(sql),
                tableId,
                range.start(),
                range.end());
    }

    public void forget(Sql sql) {
        sql.execute("DELETE FROM shardline.block_group WHERE id = ?", id);
    }

    private static BlockGroup of(Row row) throws SQLException {
        return new BlockGroup(row.number("id"), TimeRange.of(row));
    }
}
