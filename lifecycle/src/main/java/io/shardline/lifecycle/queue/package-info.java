/** Hands jobs to serving nodes through the catalog. */
package io.shardline.lifecycle.queue;
