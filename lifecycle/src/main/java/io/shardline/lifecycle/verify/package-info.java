/** The job that reads archive files back. */
package io.shardline.lifecycle.verify;
