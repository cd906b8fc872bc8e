/** The settings of a node, as plain values. The scheduler module reads them from the file. */
package io.shardline.lifecycle.config;
