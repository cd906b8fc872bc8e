/** What the jobs that take partitions elsewhere have in common: choosing a shard, and planning copies, swaps and sweeps. */
package io.shardline.lifecycle.relocation;
