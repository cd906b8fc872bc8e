/** Streams of result rows, their spooling to disk, and the cancelling of the work behind them. */
package io.shardline.query.rows;
