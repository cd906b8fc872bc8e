/** The jobs that move hot partitions to a shard, or drain one. */
package io.shardline.lifecycle.move;
