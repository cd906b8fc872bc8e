/** Reads Parquet files that other programs wrote, for ingest. */
package io.shardline.archiver.input;
