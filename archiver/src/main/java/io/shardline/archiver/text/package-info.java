/** Writes values as PostgreSQL's input text, and rows in COPY's text format. */
package io.shardline.archiver.text;
