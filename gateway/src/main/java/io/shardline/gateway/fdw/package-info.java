/** The session that postgres_fdw talks to: it reads archived rows through cursors, and inserts late rows. */
package io.shardline.gateway.fdw;
