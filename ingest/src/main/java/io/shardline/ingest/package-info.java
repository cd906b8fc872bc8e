/** Stores the rows of an input in a managed table: routes them to their shards, and keeps receipts for retries. */
package io.shardline.ingest;
