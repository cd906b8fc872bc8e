package io.shardline.ingest;

/**
 * What became of a request's rows. All of them are stored.
 *
 * @param direct sent straight to a shard
 * @param throughRoot sent through the table on the coordinator
 * @param alreadyStored stored by an earlier request with the same key
 */
public record IngestResult(long rows, long direct, long throughRoot, long alreadyStored) {}
