package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.SwapMarkers;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.ManagedTable;
import io.shardline.table.shard.Shards;
import java.util.UUID;

/**
 * A successor shows the same rows to every snapshot, so a REPEATABLE READ transaction that began before the last change
 * to its source would see that change. Where there may be such a transaction, the swap leaves a marker on the block, and
 * a transaction that cannot see the marker fails with 40001 when it plans a scan there.
 */
public final class OldSnapshots {
    /** Our own sessions use no snapshot across a swap. */
    private static final String SNAPSHOTS = """
            FROM pg_stat_activity WHERE datname = current_database() AND backend_xmin IS NOT NULL
            AND backend_type = 'client backend' IS NOT FALSE AND application_name !~ '^shardline( |$)'
            """;

    private final Database coordinator;
    private final Shards shards;

    public OldSnapshots(Database coordinator, Shards shards) {
        this.coordinator = coordinator;
        this.shards = shards;
    }

    /** Whether an open snapshot may see other rows in the partition than its staged successor has. */
    boolean mayDiffer(ManagedTable table, SwapProof proof) {
        Segment source = proof.source();
        if (proof instanceof SwapProof.SourceEmpty) {
            return false;
        }
        if (proof instanceof SwapProof.LateRowsTaken taken) {
            boolean erases = proof.successor().isFile() && proof.successor().rows() != source.rows() + taken.count();
            return coordinator.get(sql -> erases ? anyIsOpen(sql) : hasYoungLateRows(sql, table, proof.partition()));
        }
        return shards.get(source.onShard()).get(sql -> anyIsOpen(sql) && !isAllVisible(sql, source));
    }

    /** The caller has locked the block. */
    void mark(Sql transaction, ManagedTable table, Block block) {
        String marker = table.row().prefix() + "_swap_"
                + UUID.randomUUID().toString().replace("-", "").substring(0, 16);
        SwapMarkers.replace(transaction, table.relationOf(block), ManagedTable.DATA, marker);
    }

    private static boolean anyIsOpen(Sql sql) {
        return sql.test("SELECT EXISTS (SELECT " + SNAPSHOTS + ")");
    }

    private static boolean hasYoungLateRows(Sql sql, ManagedTable table, Partition partition) {
        return sql.test("SELECT EXISTS (SELECT FROM %s WHERE %s AND age(%s::xid) <= (SELECT max(age(backend_xmin)) %s))"
                .formatted(table.lateTable(), table.withinRemote(partition.range()), ManagedTable.LATE_XID, SNAPSHOTS));
    }

    /** VACUUM marks a page all-visible only if all snapshots agree on its rows, and skips pages that are marked. */
    private static boolean isAllVisible(Sql sql, Segment source) {
        sql.execute("VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON, TRUNCATE false, PROCESS_TOAST false) " + source.name());
        return sql.test("""
                SELECT relallvisible::bigint * current_setting('block_size')::integer = pg_relation_size(oid) AND NOT EXISTS (
                    SELECT FROM pg_locks WHERE relation = c.oid AND mode = 'ShareUpdateExclusiveLock')
                FROM pg_class c WHERE oid = ?::regclass
                """, source.name());
    }
}
