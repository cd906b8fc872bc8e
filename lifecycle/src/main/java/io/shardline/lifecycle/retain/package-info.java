/** Retention: the job that expires old partitions, and the holds that keep them. */
package io.shardline.lifecycle.retain;
