/** Throw-away PostgreSQL servers and sample rows, which the demo and the tests share. */
package io.shardline.sandbox;
