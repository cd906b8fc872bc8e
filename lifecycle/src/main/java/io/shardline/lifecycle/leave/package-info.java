/** Leaving: the job that returns a table to plain partitions, and the removal of all that Shardline installed. */
package io.shardline.lifecycle.leave;
