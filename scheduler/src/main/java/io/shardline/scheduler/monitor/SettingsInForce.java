package io.shardline.scheduler.monitor;

import io.shardline.catalog.Migrations;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.cluster.SettingsPublisher;
import io.shardline.lifecycle.cluster.SettingsSync;
import io.shardline.lifecycle.cluster.ShardAddresses;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.table.shard.Shards;
import java.util.List;

/**
 * The tables and shards that the nodes follow, for a report that does not join the cluster.
 *
 * @param differences how the report's own file differs from them
 */
public record SettingsInForce(LiveSettings live, List<String> differences) {
    /** Changes nothing. Without a catalog of this release, the file's settings count. */
    public static SettingsInForce read(Database coordinator, Settings own) {
        LiveSettings live = new LiveSettings(own);
        if (!coordinator.get(sql -> Migrations.installed(sql) && Migrations.isCurrent(sql))) {
            return new SettingsInForce(live, List.of());
        }
        try (Shards unused = new Shards(coordinator, List.of(), "")) {
            SettingsSync sync = new SettingsSync(
                    coordinator, unused, live, new SettingsPublisher(coordinator, ""), new ShardAddresses(coordinator));
            sync.follow();
            return new SettingsInForce(live, sync.differences());
        }
    }
}
