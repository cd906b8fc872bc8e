/** The job that removes matching rows from hot and archived data, and from every copy. */
package io.shardline.lifecycle.erase;
