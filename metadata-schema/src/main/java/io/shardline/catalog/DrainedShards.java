package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;

/** The shards that take no new partitions. */
public final class DrainedShards {
    private DrainedShards() {}

    public static List<String> names(Sql sql) {
        return sql.texts("SELECT name FROM shardline.drained_shard");
    }

    public static void add(Sql sql, String shard) {
        sql.execute("INSERT INTO shardline.drained_shard VALUES (?) ON CONFLICT DO NOTHING", shard);
    }

    public static void remove(Sql sql, String shard) {
        sql.execute("DELETE FROM shardline.drained_shard WHERE name = ?", shard);
    }
}
