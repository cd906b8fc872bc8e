/** The job that makes partitions before rows come for them. */
package io.shardline.lifecycle.precreate;
