/** The products that the benchmark compares with. */
package io.shardline.bench.peer;
