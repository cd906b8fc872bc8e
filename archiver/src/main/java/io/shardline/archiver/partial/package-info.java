/** Reads just the row groups and columns that a query needs from a remote file, and checks every byte of them. */
package io.shardline.archiver.partial;
