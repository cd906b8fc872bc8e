/** One class for each path that is measured. */
package io.shardline.bench.scenario;
