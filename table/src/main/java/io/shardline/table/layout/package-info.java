/** The coordinator's partition tree: blocks under the root, and local and foreign tables under the blocks. */
package io.shardline.table.layout;
