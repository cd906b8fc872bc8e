/** Runs a translated SELECT over Parquet files in the embedded DuckDB. */
package io.shardline.query.duckdb;
