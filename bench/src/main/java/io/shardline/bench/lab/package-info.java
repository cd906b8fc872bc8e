/** What the scenarios share: servers, data, timing, checks and the report. */
package io.shardline.bench.lab;
