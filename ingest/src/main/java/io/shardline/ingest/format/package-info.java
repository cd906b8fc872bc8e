/** Reads CSV, the text exports of databases, JSON and Parquet, and gives each value as PostgreSQL's input text. */
package io.shardline.ingest.format;
