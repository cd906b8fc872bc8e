/** Turns a copy of a coordinator into an installation of its own, by reading production and never writing to it. */
package io.shardline.lifecycle.fork;
