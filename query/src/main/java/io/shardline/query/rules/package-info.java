/** Translates expressions for DuckDB where that provably gives PostgreSQL's answer, and declines the rest. */
package io.shardline.query.rules;
