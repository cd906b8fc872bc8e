package io.shardline.lifecycle.config;

import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.shard.ShardSettings;
import java.util.List;

/** The tables and shards that are wanted now. Ask for them at each use. */
public final class LiveSettings {
    private final Settings settings;

    public LiveSettings(Settings settings) {
        this.settings = settings;
    }

    public List<TablePolicy> tables() {
        return settings.tables();
    }

    public List<ShardSettings> shards() {
        return settings.shards();
    }
}
