/** How a new process takes over the ports of a running node on the same host, so that no statement fails. */
package io.shardline.scheduler.handover;
