/** The job that rebuilds the archived part of the catalog from the files in the store. */
package io.shardline.lifecycle.recover;
