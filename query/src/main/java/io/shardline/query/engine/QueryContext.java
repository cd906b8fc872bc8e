package io.shardline.query.engine;

import io.shardline.catalog.sql.Sql;
import io.shardline.query.rows.Cancellation;

/** The client's side of a query: the settings that its expressions may depend on, and the way to stop it. */
public record QueryContext(String timeZone, String dateStyle, Cancellation cancellation) {
    /** The settings that postgres_fdw gives its sessions. */
    public static QueryContext ofForeignScan(Cancellation cancellation) {
        return new QueryContext("UTC", "ISO, MDY", cancellation);
    }

    /** Statements that apply the settings to a transaction on PostgreSQL. */
    public String settings() {
        return Sql.onBehalf(timeZone, dateStyle);
    }
}
