/**
 * Connections to PostgreSQL, transactions, brief table locks, and the quoting and scanning of SQL text.
 */
package io.shardline.catalog.sql;
