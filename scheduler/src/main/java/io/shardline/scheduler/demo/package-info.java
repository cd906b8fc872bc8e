/** The command {@code shardline demo}: a whole installation on throw-away servers. */
package io.shardline.scheduler.demo;
