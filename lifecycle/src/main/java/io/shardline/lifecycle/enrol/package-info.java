/** Checks that a configured table can be managed, and puts it in the catalog. */
package io.shardline.lifecycle.enrol;
