package io.shardline.table.shard;

import io.shardline.catalog.sql.Endpoint;
import java.util.Map;

/**
 * A shard. One named {@code local} only gives the coordinator a weight, and its endpoint is the coordinator's.
 *
 * @param weight its share of new partitions; 0 takes none
 * @param serverOptions postgres_fdw server options over ours, as where the coordinator knows it by another host
 */
public record ShardSettings(String name, Endpoint endpoint, int weight, Map<String, String> serverOptions) {}
