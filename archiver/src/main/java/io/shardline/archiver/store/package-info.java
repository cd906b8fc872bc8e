/** The places where archived files are kept: a folder or S3, with a local cache. */
package io.shardline.archiver.store;
