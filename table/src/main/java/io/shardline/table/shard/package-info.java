/** The shards: connections to them, the tables that hold hot rows, and the triggers on those tables. */
package io.shardline.table.shard;
