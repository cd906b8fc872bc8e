/** The job that brings archived partitions back to rows. */
package io.shardline.lifecycle.restore;
