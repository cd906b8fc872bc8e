/** Finds the common members of jsonb values, and copies them into side columns that queries read instead. */
package io.shardline.archiver.json;
