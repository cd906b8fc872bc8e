/** The job that runs a schema change. The change itself is in the package {@code schema}. */
package io.shardline.lifecycle.alter;
