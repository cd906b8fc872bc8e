/** The gateway, through which the coordinator's postgres_fdw reads the archive and inserts late rows. */
package io.shardline.gateway;
