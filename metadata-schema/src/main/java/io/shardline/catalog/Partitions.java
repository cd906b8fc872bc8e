package io.shardline.catalog;

import io.shardline.catalog.sql.Row;
import io.shardline.catalog.sql.Sql;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads and changes partitions. Lists are in time order. */
public final class Partitions {
    private static final String SELECT =
            "SELECT p.*, n.proof, " + Segment.columns("s") + ", " + Segment.columns("n") + """
             FROM shardline.range_partition p
            JOIN shardline.segment s ON s.id = p.segment_id
            LEFT JOIN shardline.segment n ON n.id = p.successor_id
            WHERE
            """;

    private Partitions() {}

    public static List<Partition> overlapping(Sql sql, int tableId, TimeRange range) {
        return select(
                sql, "p.table_id = ? AND p.range_end > ? AND p.range_start < ?", tableId, range.start(), range.end());
    }

    /** The partitions that are hot, expired or being rewritten. It leaves out the many that are simply archived. */
    public static List<Partition> unsettled(Sql sql, int tableId) {
        return select(sql, "p.table_id = ? AND (p.state <> 'archived' OR p.successor_id IS NOT NULL)", tableId);
    }

    public static List<Partition> inBlock(Sql sql, long blockId) {
        return select(sql, "p.block_id = ?", blockId);
    }

    /** Locks the row until the transaction ends, then reads it. */
    public static Optional<Partition> lock(Sql sql, long id) {
        sql.execute("SELECT FROM shardline.range_partition WHERE id = ? FOR NO KEY UPDATE", id);
        return select(sql, "p.id = ?", id).stream().findFirst();
    }

    public static List<Partition> lockBlock(Sql sql, long blockId) {
        sql.execute("SELECT FROM shardline.range_partition WHERE block_id = ? ORDER BY id FOR NO KEY UPDATE", blockId);
        return inBlock(sql, blockId);
    }

    public static void add(
            Sql sql, Block block, TimeRange range, Segment segment, boolean guarded, @Nullable Instant hotUntil) {
        sql.execute(
                """
                INSERT INTO shardline.range_partition (table_id, block_id, range_start, range_end, state, segment_id, guarded, hot_until)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)
                """,
                segment.tableId(),
                block.id(),
                range.start(),
                range.end(),
                stateOf(segment),
                segment.id(),
                guarded,
                hotUntil);
        Segments.keep(sql, segment.id());
    }

    /** Starts a rewrite of the partition, and drops any earlier successor. */
    public static void setSuccessor(Sql sql, long id, Segment successor) {
        sql.execute(
                "UPDATE shardline.range_partition SET successor_id = ?, successor_late = NULL WHERE id = ?",
                successor.id(),
                id);
    }

    /** Drops whatever successor the partition has. */
    public static void dropSuccessor(Sql sql, long id) {
        sql.execute("UPDATE shardline.range_partition SET successor_id = NULL, successor_late = NULL WHERE id = ?", id);
    }

    /** Drops this successor unless a swap has taken it. Afterwards no swap can take it. */
    public static void withdraw(Sql sql, long id, Segment successor) {
        sql.execute(
                "UPDATE shardline.range_partition SET successor_id = NULL, successor_late = NULL WHERE id = ? AND successor_id = ?",
                id,
                successor.id());
    }

    /** Whether the partition has another segment or state than when it was read, or is gone. */
    public static boolean hasMovedOn(Sql sql, Partition seen) {
        return select(sql, "p.id = ?", seen.id()).stream()
                .noneMatch(now -> now.segment().id() == seen.segment().id() && now.state() == seen.state());
    }

    /** Declares the successor complete. False if it is no longer this partition's. */
    public static boolean stage(Sql sql, long id, Segment successor, Staging staging, @Nullable Instant hotUntil) {
        long changed = sql.execute(
                """
                WITH staged AS (
                    UPDATE shardline.range_partition SET successor_late = ?, hot_until = coalesce(?::timestamptz, hot_until)
                    WHERE id = ? AND successor_id = ? RETURNING successor_id)
                UPDATE shardline.segment SET proof = ? FROM staged WHERE id = successor_id
                """,
                staging.lateRows(),
                hotUntil,
                id,
                successor.id(),
                staging.proof().name().toLowerCase(Locale.ROOT));
        return changed == 1;
    }

    /** Drops the successors that are not staged, and that nobody is building any more. */
    public static void dropAbandonedSuccessors(Sql sql, int tableId) {
        sql.execute("""
                UPDATE shardline.range_partition p SET successor_id = NULL, successor_late = NULL FROM shardline.segment s
                WHERE p.table_id = ? AND s.id = p.successor_id AND s.proof IS NULL
                  AND NOT EXISTS (SELECT FROM shardline.lease WHERE token = s.builder AND expires_at > now())
                """, tableId);
    }

    /** Makes the successor the partition's segment. An expired partition stays expired. */
    public static void promote(Sql sql, long id, Segment successor) {
        sql.execute("""
                UPDATE shardline.range_partition
                SET segment_id = ?, state = CASE state WHEN 'expired' THEN state ELSE ? END,
                    successor_id = NULL, successor_late = NULL, guarded = false
                WHERE id = ?
                """, successor.id(), stateOf(successor), id);
        Segments.keep(sql, successor.id());
    }

    /** Keeps the hot partitions of a range from being archived before the time, and drops their successors. */
    public static void keepHot(Sql sql, int tableId, TimeRange range, Instant until) {
        sql.execute("""
                UPDATE shardline.range_partition SET hot_until = ?, successor_id = NULL, successor_late = NULL
                WHERE table_id = ? AND range_end > ? AND range_start < ? AND state = 'hot' AND hot_until < ? IS NOT FALSE
                """, until, tableId, range.start(), range.end(), until);
    }

    public static void unguard(Sql sql, long id) {
        sql.execute("UPDATE shardline.range_partition SET guarded = false WHERE id = ?", id);
    }

    public static void expire(Sql sql, long id) {
        sql.execute("""
                UPDATE shardline.range_partition
                SET state = 'expired', expired_at = now(), block_id = NULL, successor_id = NULL, successor_late = NULL
                WHERE id = ?
                """, id);
    }

    public static void revive(Sql sql, long id, Block block) {
        sql.execute(
                "UPDATE shardline.range_partition SET state = 'archived', expired_at = NULL, block_id = ? WHERE id = ? AND state = 'expired'",
                block.id(),
                id);
    }

    public static List<Partition> expiredFor(Sql sql, int tableId, Duration grace) {
        return select(
                sql,
                "p.table_id = ? AND p.state <> 'archived' AND p.expired_at <= now() - ?::interval",
                tableId,
                grace);
    }

    public static void forget(Sql sql, long id) {
        sql.execute("DELETE FROM shardline.range_partition WHERE id = ?", id);
    }

    private static String stateOf(Segment segment) {
        return segment.isFile() ? "archived" : "hot";
    }

    private static @Nullable Staging stagingOf(Row row) throws SQLException {
        String proof = row.textOrNull("proof");
        return proof == null
                ? null
                : new Staging(Staging.Proof.valueOf(proof.toUpperCase(Locale.ROOT)), row.number("successor_late"));
    }

    private static List<Partition> select(Sql sql, String where, Object... parameters) {
        return sql.list(
                SELECT + where + " ORDER BY p.range_start",
                row -> new Partition(
                        row.number("id"),
                        row.number("block_id"),
                        TimeRange.of(row),
                        Partition.State.valueOf(row.text("state").toUpperCase(Locale.ROOT)),
                        Segment.of(row, "s"),
                        row.numberOrNull("n_id") == null ? null : Segment.of(row, "n"),
                        stagingOf(row),
                        row.flag("guarded"),
                        row.timeOrNull("hot_until")),
                parameters);
    }
}
