/** What keeps the nodes, the coordinator and its copies in agreement: identity, failover, foreign servers and settings. */
package io.shardline.lifecycle.cluster;
