package io.shardline.lifecycle.rewrite;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.table.ManagedTable;
import java.util.UUID;

/**
 * A successor shows the same rows to every snapshot, so a REPEATABLE READ transaction that began before the last change
 * to its source would see that change. Where there may be such a transaction, the swap leaves a marker on the block, and
 * a transaction that cannot see the marker fails with 40001 when it plans a scan there.
 */
record OldSnapshots(Site site, ManagedTable table) {
    /** Our own sessions use no snapshot across a swap. */
    private static final String SNAPSHOTS = """
            FROM pg_stat_activity WHERE datname = current_database() AND backend_xmin IS NOT NULL
            AND backend_type = 'client backend' IS NOT FALSE AND application_name !~ '^shardline( |$)'
            """;

    /** Whether an open snapshot may see other rows in the partition than its staged successor has. */
    boolean mayDiffer(Partition partition) {
        Segment source = partition.segment();
        if (source.isFile()) {
            Segment successor = requireNonNull(partition.successor());
            boolean erases =
                    successor.isFile() && successor.rows() != source.rows() + requireNonNull(partition.successorLate());
            return site.coordinator().get(sql -> erases ? anyIsOpen(sql) : hasYoungLateRows(sql, partition));
        }
        return site.shards().get(source.onShard()).get(sql -> anyIsOpen(sql) && !isAllVisible(sql, source));
    }

    /** The caller has locked the block. */
    void mark(Sql transaction, Block block) {
        String relation = table.relationOf(block);
        String marker = table.row().prefix() + "_swap_"
                + UUID.randomUUID().toString().replace("-", "").substring(0, 16);
        // Whoever sees this swap sees the earlier ones, so one marker is enough.
        transaction
                .texts(
                        "SELECT format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname) FROM pg_statistic_ext WHERE stxrelid = ?::regclass",
                        relation)
                .forEach(transaction::execute);
        transaction.execute("CREATE STATISTICS %1$s.%2$s ON (shardline.require_swap_seen('%2$s')) FROM %3$s"
                .formatted(ManagedTable.DATA, marker, relation));
    }

    private static boolean anyIsOpen(Sql sql) {
        return sql.test("SELECT EXISTS (SELECT " + SNAPSHOTS + ")");
    }

    private boolean hasYoungLateRows(Sql sql, Partition partition) {
        return sql.test("SELECT EXISTS (SELECT FROM %s WHERE %s AND age(%s::xid) <= (SELECT max(age(backend_xmin)) %s))"
                .formatted(table.lateTable(), table.withinRemote(partition.range()), ManagedTable.LATE_XID, SNAPSHOTS));
    }

    /** VACUUM marks a page only if all snapshots agree on it, and skips those that are marked already. */
    private static boolean isAllVisible(Sql sql, Segment source) {
        sql.execute("VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON, TRUNCATE false, PROCESS_TOAST false) " + source.name());
        return sql.test("""
                SELECT relallvisible::bigint * current_setting('block_size')::integer = pg_relation_size(oid) AND NOT EXISTS (
                    SELECT FROM pg_locks WHERE relation = c.oid AND mode = 'ShareUpdateExclusiveLock')
                FROM pg_class c WHERE oid = ?::regclass
                """, source.name());
    }
}
