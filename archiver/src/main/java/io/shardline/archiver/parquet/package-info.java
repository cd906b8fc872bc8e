/** Encodes, compresses and decodes the pages of Shardline's own Parquet files. */
package io.shardline.archiver.parquet;
