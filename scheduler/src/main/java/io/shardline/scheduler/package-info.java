/** The service: it wires a node, its gateway, the schedule, the monitor and HTTP together. */
package io.shardline.scheduler;
