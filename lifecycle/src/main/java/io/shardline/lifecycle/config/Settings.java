package io.shardline.lifecycle.config;

import io.shardline.catalog.sql.Endpoint;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.shard.ShardSettings;
import java.time.Duration;
import java.util.List;

/**
 * Everything that a node is told. The defaults are in the configuration's reader.
 *
 * @param shards in the order given; empty means that all hot partitions are local
 * @param lockTimeout the longest that a statement may wait for us
 * @param maxLockTimeout what a starved swap may raise that to; equal to it unless the user opts in
 */
public record Settings(
        Endpoint coordinator,
        List<ShardSettings> shards,
        ArchiveSettings archive,
        GatewaySettings gateway,
        NodeSettings node,
        Duration lockTimeout,
        Duration maxLockTimeout,
        List<TablePolicy> tables) {}
