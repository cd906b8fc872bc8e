/** Splits a statement into a first stage for each shard and the archive, and a second stage for the caller's session. */
package io.shardline.query.split;
