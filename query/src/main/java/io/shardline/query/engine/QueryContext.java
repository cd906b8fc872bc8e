package io.shardline.query.engine;

import io.shardline.catalog.sql.Sql;
import io.shardline.query.rows.Cancellation;

/** For whom a query runs: the settings that its expressions may depend on, and the way to stop it. */
public record QueryContext(String timeZone, String dateStyle, Cancellation cancellation) {
    /** As postgres_fdw sets up its sessions. */
    public static QueryContext ofForeignScan(Cancellation cancellation) {
        return new QueryContext("UTC", "ISO, MDY", cancellation);
    }

    /** Statements that apply the settings to a transaction on PostgreSQL. */
    public String settings() {
        return Sql.onBehalf(timeZone, dateStyle);
    }
}
