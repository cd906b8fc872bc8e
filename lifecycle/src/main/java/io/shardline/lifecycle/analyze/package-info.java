/**
 * Keeps the planner's statistics and the recorded sizes of partitions fresh.
 */
package io.shardline.lifecycle.analyze;
