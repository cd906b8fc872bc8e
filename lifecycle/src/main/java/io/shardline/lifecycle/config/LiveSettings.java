package io.shardline.lifecycle.config;

import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.shard.ShardSettings;
import java.util.List;

/** The tables and shards that are in force, which may be the catalog's and not this process's own. Ask at each use. */
public final class LiveSettings {
    private volatile Snapshot current;

    private record Snapshot(Settings own, List<TablePolicy> tables, List<ShardSettings> shards) {}

    public LiveSettings(Settings own) {
        current = new Snapshot(own, own.tables(), own.shards());
    }

    public void replace(Settings own, List<TablePolicy> tables, List<ShardSettings> shards) {
        current = new Snapshot(own, tables, shards);
    }

    /** What this process's own file says. */
    public Settings own() {
        return current.own();
    }

    public List<TablePolicy> tables() {
        return current.tables();
    }

    public List<ShardSettings> shards() {
        return current.shards();
    }
}
