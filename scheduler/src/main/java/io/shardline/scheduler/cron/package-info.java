/** The crontab, and the Quartz cluster that fires each of its lines on one node. */
package io.shardline.scheduler.cron;
