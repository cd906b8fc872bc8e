package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;

/** The start of each path in the view {@code shardline.files}. Nodes themselves go by their own configuration. */
public final class StoreLocation {
    private StoreLocation() {}

    public static void record(Sql sql, String location) {
        sql.execute(
                "INSERT INTO shardline.store (location) VALUES (rtrim(?, '/')) ON CONFLICT (single) DO UPDATE SET location = excluded.location",
                location);
    }
}
