/** Finds and ends deadlocks that span the coordinator and the shards. */
package io.shardline.lifecycle.deadlock;
