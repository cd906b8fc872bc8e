package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;

/** The one row that says whose catalog this is. */
public record Installation(String id, String identity, boolean cutOff, long epoch, long purgeEpoch) {

    public static Installation read(Sql sql) {
        return sql.one(
                "SELECT * FROM shardline.installation",
                row -> new Installation(
                        row.text("id"),
                        row.text("identity"),
                        row.flag("cut_off"),
                        row.number("epoch"),
                        row.number("purge_epoch")));
    }
}
