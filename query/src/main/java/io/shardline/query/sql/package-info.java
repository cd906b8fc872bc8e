/** Parses the SQL that the gateway understands into a tree, and prints such a tree as SQL. */
package io.shardline.query.sql;
