/** Wires a node together, and runs its background work. */
package io.shardline.lifecycle.node;
