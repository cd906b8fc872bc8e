/** Status, health and metrics. */
package io.shardline.scheduler.monitor;
