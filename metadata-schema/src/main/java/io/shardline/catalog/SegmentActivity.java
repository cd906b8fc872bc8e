package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.time.Duration;

/** What has lately been made, or is being made, among the segments. */
public final class SegmentActivity {
    private SegmentActivity() {}

    public static boolean wasCreatedWithin(Sql sql, long segmentId, Duration age) {
        return sql.test("SELECT created_at > now() - ?::interval FROM shardline.segment WHERE id = ?", age, segmentId);
    }

    /** Whether a live worker is building a segment of the table whose id is below {@code idLimit}. */
    public static boolean isBuildingBelow(Sql sql, int tableId, long idLimit) {
        return sql.test("""
                SELECT true FROM shardline.segment s JOIN shardline.lease l ON l.token = s.builder AND l.expires_at > now()
                WHERE s.table_id = ? AND s.id < ? LIMIT 1
                """, tableId, idLimit);
    }
}
