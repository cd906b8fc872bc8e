/** The second process, which owns the gateway's port so that a frozen or replaced node hangs no client. */
package io.shardline.gateway.relay;
