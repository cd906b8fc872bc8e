package io.shardline.catalog;

import io.shardline.catalog.sql.Row;
import io.shardline.catalog.sql.Sql;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;

/**
 * The partitioned table between the root and some adjacent partitions, so that a swap locks only these.
 *
 * @param leaving whether it has expired and is to be detached
 */
public record Block(long id, TimeRange range, boolean leaving) {
    public static List<Block> overlapping(Sql sql, int tableId, TimeRange range) {
        return sql.list(
                "SELECT * FROM shardline.block WHERE table_id = ? AND range_end > ? AND range_start < ? ORDER BY range_start",
                Block::of,
                tableId,
                range.start(),
                range.end());
    }

    /** The blocks that retention may have work on. */
    public static List<Block> leavingOrBefore(Sql sql, int tableId, Instant time) {
        return sql.list(
                "SELECT * FROM shardline.block WHERE table_id = ? AND (leaving OR range_start < ?) ORDER BY range_start",
                Block::of,
                tableId,
                time);
    }

    public static Block add(Sql sql, int tableId, TimeRange range) {
        return sql.one(
                "INSERT INTO shardline.block (table_id, range_start, range_end) VALUES (?, ?, ?) RETURNING *",
                Block::of,
                tableId,
                range.start(),
                range.end());
    }

    public void markLeaving(Sql sql) {
        sql.execute("UPDATE shardline.block SET leaving = true WHERE id = ?", id);
    }

    public void forget(Sql sql) {
        sql.execute("DELETE FROM shardline.block WHERE id = ?", id);
    }

    private static Block of(Row row) throws SQLException {
        return new Block(row.number("id"), TimeRange.of(row), row.flag("leaving"));
    }
}
