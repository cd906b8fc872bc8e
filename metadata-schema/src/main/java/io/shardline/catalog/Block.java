package io.shardline.catalog;

import io.shardline.catalog.sql.Row;
import io.shardline.catalog.sql.Sql;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Set;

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

    /** The ids of the blocks that have a hot partition. */
    public static Set<Long> withHotPartitions(Sql sql, int tableId) {
        return Set.copyOf(sql.list(
                "SELECT DISTINCT block_id FROM shardline.range_partition WHERE table_id = ? AND state = 'hot'",
                row -> row.number("block_id"),
                tableId));
    }

    /** The ranges of the expired files that overlap a range. Each needs one block if it comes back. */
    public static List<TimeRange> expiredFiles(Sql sql, int tableId, TimeRange range) {
        return sql.list("""
                SELECT DISTINCT s.range_start, s.range_end FROM shardline.range_partition p JOIN shardline.segment s ON s.id = p.segment_id
                WHERE p.table_id = ? AND p.state = 'expired' AND p.range_end > ? AND p.range_start < ?
                """, TimeRange::of, tableId, range.start(), range.end());
    }

    /** An id that no block or group has had. */
    public static long nextId(Sql sql) {
        return sql.number("SELECT nextval(pg_get_serial_sequence('shardline.block', 'id'))");
    }

    /** Makes the block that takes the place, and the partitions, of all blocks and groups within its range. */
    public static Block replaceAllWithin(Sql sql, int tableId, TimeRange range, long id) {
        // Counting the old blocks deletes them all before the new one, which may have the same start, is inserted.
        return sql.one("""
                WITH new (id, table_id, range_start, range_end) AS (SELECT ?::bigint, ?::integer, ?::timestamptz, ?::timestamptz),
                old AS (
                    DELETE FROM shardline.block b USING new
                    WHERE b.table_id = new.table_id AND b.range_start >= new.range_start AND b.range_end <= new.range_end RETURNING b.id),
                old_groups AS (
                    DELETE FROM shardline.block_group g USING new
                    WHERE g.table_id = new.table_id AND g.range_start >= new.range_start AND g.range_end <= new.range_end),
                moved AS (
                    UPDATE shardline.range_partition SET block_id = new.id FROM new WHERE block_id = ANY (ARRAY(TABLE old)))
                INSERT INTO shardline.block (id, table_id, range_start, range_end) OVERRIDING SYSTEM VALUE
                SELECT new.* FROM new, (SELECT count(*) FROM old) deleted (blocks) WHERE blocks >= 0 RETURNING *
                """, Block::of, id, tableId, range.start(), range.end());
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
