/** The table of PostgreSQL's types, and how each one maps to Parquet. */
package io.shardline.archiver.type;
