package io.shardline.gateway.fdw;

import io.shardline.catalog.sql.Database;
import io.shardline.query.engine.QueryEngine;
import io.shardline.query.postgres.BuiltinFunctions;
import io.shardline.query.rows.ResultSpool;
import io.shardline.query.split.QueryRequests;
import io.shardline.table.archive.ArchiveReader;

/**
 * What all sessions share.
 *
 * @param catalog connections to the coordinator for short queries
 * @param writers connections to the coordinator that may be held for as long as a client's transaction lasts
 */
public record SessionServices(
        Database catalog,
        Database writers,
        ArchiveReader reader,
        LateExporter lateExporter,
        BuiltinFunctions builtins,
        QueryEngine engine,
        QueryRequests requests,
        ResultSpool scratch) {}
