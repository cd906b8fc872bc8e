package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;

/** Answers questions about where a managed table keeps its rows. */
public final class TableStorage {
    private TableStorage() {}

    /** Whether the table has a file or a shard table, in use or not. */
    public static boolean reachesBeyondCoordinator(Sql sql, int tableId) {
        return sql.test(
                "SELECT EXISTS (SELECT FROM shardline.segment WHERE table_id = ? AND shard IS DISTINCT FROM ?)",
                tableId,
                Segment.LOCAL);
    }

    /** Whether this relation on the coordinator is one of the table's segments. */
    public static boolean hasLocalSegment(Sql sql, int tableId, String relation) {
        return sql.test(
                "SELECT true FROM shardline.segment WHERE table_id = ? AND shard = ? AND name = ?",
                tableId,
                Segment.LOCAL,
                relation);
    }
}
