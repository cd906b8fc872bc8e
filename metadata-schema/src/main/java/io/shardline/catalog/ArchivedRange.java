package io.shardline.catalog;

import io.shardline.catalog.sql.Row;
import io.shardline.catalog.sql.Sql;
import java.sql.SQLException;
import java.util.List;

/**
 * What the catalog and the late table hold for a range of a table, as of one snapshot.
 *
 * @param segmentIds in time order
 * @param whole whether files cover all of the range
 * @param snapshot that snapshot, as pg_snapshot text
 */
public record ArchivedRange(
        int shapeVersion, List<Long> segmentIds, boolean whole, boolean hasLateRows, String snapshot) {
    /**
     * Where to look for the range's late rows.
     *
     * @param key the key column, quoted
     * @param from the range's start, as text of the key's type
     * @param to the range's end, likewise
     */
    public record LateRange(String table, String key, String keyType, String from, String to) {}

    /** This is one statement, so that rows cannot move from the late table into a file between two reads. */
    public static ArchivedRange read(Sql sql, int tableId, TimeRange range, LateRange late) {
        String query = """
                SELECT (SELECT shape_version FROM shardline.managed_table WHERE id = ?) AS version,
                       array_agg(segment_id ORDER BY range_start) AS ids,
                       bool_and(state <> 'hot') AND sum(range_end - range_start) = ?::timestamptz - ? AS whole,
                       EXISTS (SELECT FROM %1$s WHERE %2$s >= ?::%3$s AND %2$s < ?::%3$s) AS late, pg_current_snapshot()::text AS snapshot
                FROM shardline.range_partition WHERE table_id = ? AND range_start >= ? AND range_start < ?
                """.formatted(late.table(), late.key(), late.keyType());
        return sql.one(
                query,
                ArchivedRange::of,
                tableId,
                range.end(),
                range.start(),
                late.from(),
                late.to(),
                tableId,
                range.start(),
                range.end());
    }

    private static ArchivedRange of(Row row) throws SQLException {
        return new ArchivedRange(
                row.integer("version"),
                row.list("ids", Long.class),
                row.flag("whole"),
                row.flag("late"),
                row.text("snapshot"));
    }
}
