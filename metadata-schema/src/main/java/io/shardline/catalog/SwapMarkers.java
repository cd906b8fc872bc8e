package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;

/**
 * A marker is a statistics object on a block, whose expression PostgreSQL evaluates when it plans a scan there. The
 * expression fails with SQLSTATE 40001 in a transaction whose snapshot is too old to see the marker.
 */
public final class SwapMarkers {
    private SwapMarkers() {}

    /** A snapshot that sees this marker has seen the earlier swaps too, so their markers are dropped. */
    public static void replace(Sql transaction, String block, String schema, String marker) {
        transaction
                .texts(
                        "SELECT format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname) FROM pg_statistic_ext WHERE stxrelid = ?::regclass",
                        block)
                .forEach(transaction::execute);
        transaction.execute("CREATE STATISTICS %1$s.%2$s ON (shardline.require_swap_seen('%2$s')) FROM %3$s"
                .formatted(schema, marker, block));
    }
}
