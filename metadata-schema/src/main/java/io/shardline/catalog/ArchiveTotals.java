package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;

/**
 * The sums over the archived partitions of all tables.
 *
 * @param sourceBytes what the partitions took as tables
 */
public record ArchiveTotals(long partitions, long rows, long bytes, long sourceBytes) {
    public static ArchiveTotals read(Sql sql) {
        return sql.one(
                """
                SELECT count(*) AS partitions, sum(row_count) AS row_count, sum(bytes) AS bytes, sum(source_bytes) AS source_bytes
                FROM shardline.partitions WHERE state = 'archived'
                """,
                row -> new ArchiveTotals(
                        row.number("partitions"),
                        row.number("row_count"),
                        row.number("bytes"),
                        row.number("source_bytes")));
    }
}
