/** Columns of values in memory, and the digests that verify them. */
package io.shardline.archiver.column;
