/** Pure decisions: which partitions a table should have, on which shards, and when they are archived or expire. */
package io.shardline.lifecycle.policy;
