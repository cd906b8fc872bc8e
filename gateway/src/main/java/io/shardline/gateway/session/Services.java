package io.shardline.gateway.session;

import io.shardline.catalog.sql.Database;
import io.shardline.gateway.engine.Engine;
import io.shardline.gateway.parallel.Requests;
import io.shardline.gateway.rows.Scratch;
import io.shardline.lifecycle.archive.ArchiveReader;

/**
 * What all sessions share.
 *
 * @param catalog connections to the coordinator for short queries
 * @param writers connections to the coordinator that may be held for as long as a client's transaction lasts
 */
public record Services(
        Database catalog, Database writers, ArchiveReader reader, Engine engine, Requests requests, Scratch scratch) {}
