package io.shardline.lifecycle.config;

import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.shard.ShardSettings;
import java.util.List;
import java.util.Map;

/** The tables and shards that are wanted now. Ask for them at each use. */
public final class LiveSettings {
    private volatile Settings settings;

    public LiveSettings(Settings settings) {
        this.settings = settings;
    }

    /** Takes the tables, the shards and the gateway's server options from these settings. */
    public void replace(Settings wanted) {
        settings = wanted;
    }

    public Map<String, String> gatewayOptions() {
        return settings.gateway().serverOptions();
    }

    public List<TablePolicy> tables() {
        return settings.tables();
    }

    public List<ShardSettings> shards() {
        return settings.shards();
    }
}
