package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;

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
        transaction.execute(create(block, schema, marker));
    }

    /**
     * The statements that give a block the markers of those that it replaces, once these are dropped. The markers keep
     * their names, so a snapshot that saw one still does. Those that every snapshot sees are no longer needed.
     */
    public static List<String> carryOver(Sql transaction, List<String> replaced, String block, String schema) {
        return transaction.texts("""
                SELECT stxname FROM unnest(?::text[]) name JOIN pg_statistic_ext s ON stxrelid = to_regclass(name)
                WHERE stxnamespace = ?::regnamespace AND age(s.xmin) <= (SELECT max(age(backend_xmin)) FROM pg_stat_activity)
                """, replaced.toArray(String[]::new), schema).stream()
                .map(marker -> create(block, schema, marker))
                .toList();
    }

    private static String create(String block, String schema, String marker) {
        return "CREATE STATISTICS %1$s.%2$s ON (shardline.require_swap_seen('%2$s')) FROM %3$s"
                .formatted(schema, marker, block);
    }
}
