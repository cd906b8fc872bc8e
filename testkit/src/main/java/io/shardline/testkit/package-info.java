/** Servers, faults, workloads and checks for the tests and the benchmark. None of it is in the product's jar. */
package io.shardline.testkit;
