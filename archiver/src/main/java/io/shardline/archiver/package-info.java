/** Writes the rows of a query to a Parquet file, verifies the file, and turns it back into rows. */
package io.shardline.archiver;
