/** The job that turns old partitions into files and folds late rows into them. */
package io.shardline.lifecycle.archive;
