/** What a managed table is now: its recorded shape, its template partition, and the guards on its root. */
package io.shardline.table;
