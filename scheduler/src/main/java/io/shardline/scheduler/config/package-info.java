/** Loads the configuration as Boot does, binds it to settings, and watches it for changes. */
package io.shardline.scheduler.config;
