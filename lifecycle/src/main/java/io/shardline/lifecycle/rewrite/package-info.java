/**
 * Rewrites a partition into a file or a table while it stays in use: a successor is built, proved complete, and
 * swapped in, and what it replaced is swept later.
 */
package io.shardline.lifecycle.rewrite;
