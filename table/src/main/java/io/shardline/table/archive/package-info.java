/** A table's Parquet files: finding those of a time range, and opening them with their checksums tested. */
package io.shardline.table.archive;
