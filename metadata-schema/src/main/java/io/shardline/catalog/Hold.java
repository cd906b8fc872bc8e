package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;

/** A range that retention must leave alone. */
public record Hold(TimeRange range, String placedBy) {
    public static List<Hold> of(Sql sql, int tableId) {
        return sql.list(
                "SELECT * FROM shardline.hold WHERE table_id = ? ORDER BY range_start",
                row -> new Hold(TimeRange.of(row), row.text("placed_by")),
                tableId);
    }

    public void place(Sql sql, int tableId) {
        sql.execute(
                "INSERT INTO shardline.hold VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                tableId,
                range.start(),
                range.end(),
                placedBy);
    }

    /** Lifts the holds that lie wholly within the range, and counts them. */
    public static long lift(Sql sql, int tableId, TimeRange range) {
        return sql.execute(
                "DELETE FROM shardline.hold WHERE table_id = ? AND range_start >= ? AND range_end <= ?",
                tableId,
                range.start(),
                range.end());
    }
}
