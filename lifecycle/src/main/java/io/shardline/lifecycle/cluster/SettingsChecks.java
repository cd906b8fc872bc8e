package io.shardline.lifecycle.cluster;

import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.WantedSettings;
import io.shardline.lifecycle.config.WantedShard;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.ShardlineException.Kind;
import java.util.List;
import java.util.TreeSet;

/** Refuses settings that would leave data out of reach, or that the coordinator would not take. */
final class SettingsChecks {
    private SettingsChecks() {}

    static void requireWorkable(Sql sql, WantedSettings wanted) {
        List<String> names = wanted.shards().stream().map(WantedShard::name).toList();
        requireShards(sql, names);
        for (TablePolicy table : wanted.tables()) {
            for (String shard : table.shards()) {
                if (!shard.equals(Segment.LOCAL) && !names.contains(shard)) {
                    throw Kind.BAD_INPUT.error(
                            "Table " + table.name() + " would be pinned to shard " + shard + ", which would be gone",
                            "Bring this file up to date with the other nodes' files, and edit it then");
                }
            }
        }
        ForeignOptions.validate(sql, "the gateway", wanted.gatewayOptions());
        wanted.shards().forEach(shard -> ForeignOptions.validate(sql, "shard " + shard.name(), shard.serverOptions()));
    }

    static void requireShards(Sql sql, List<String> names) {
        for (String shard : new TreeSet<>(Segments.bytesByShard(sql).keySet())) {
            if (!shard.equals(Segment.LOCAL) && !names.contains(shard)) {
                throw Kind.BAD_INPUT.error(
                        "Shard " + shard + " holds data, but is not in the configuration",
                        "Put it back, run: shardline run drain --shard " + shard
                                + ", and take it out once the archive job has dropped its tables");
            }
        }
    }
}
