/** Answers a SELECT over files in batches, each on the fast path (DuckDB) or the exact path (PostgreSQL). */
package io.shardline.query.engine;
