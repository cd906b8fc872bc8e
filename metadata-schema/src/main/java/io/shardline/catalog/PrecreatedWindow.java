package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.time.Instant;

/** How far ahead a table's partitions have been made. After an outage, precreation goes on from there. */
public final class PrecreatedWindow {
    private PrecreatedWindow() {}

    public static void setEnd(Sql sql, int tableId, Instant end) {
        sql.execute("UPDATE shardline.managed_table SET precreated_until = ? WHERE id = ?", end, tableId);
    }
}
