/** The start of every job's plan: finding the table, and the steps that enrol it and follow its schema. */
package io.shardline.lifecycle.preparation;
