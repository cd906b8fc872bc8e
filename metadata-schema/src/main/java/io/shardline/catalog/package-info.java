/** The catalog in the schema shardline: its migrations, and all SQL that reads or writes it. */
package io.shardline.catalog;
