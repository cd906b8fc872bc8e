/** The benchmark's command line. */
package io.shardline.bench;
