/** The level of months above the blocks: how a month collapses, and how an older root gets its months. */
package io.shardline.lifecycle.month;
