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

    /** The gateway's password as nodes of earlier releases had it, which any reader of the catalog can see. */
    public static String exposedPassword(Sql sql) {
        return sql.text("SELECT coalesce(gateway_password, exposed_password, '') FROM shardline.installation");
    }

    public static void advanceEpoch(Sql sql) {
        sql.execute("UPDATE shardline.installation SET epoch = epoch + 1");
    }

    /** Marks this coordinator as a clone, and takes away its logins to the shards and the gateway. */
    public static void cutOffCopy(Sql sql) {
        sql.execute("SELECT shardline.cut_off()");
    }
}
