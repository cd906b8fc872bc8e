package io.shardline.lifecycle.retain;

import io.shardline.catalog.Block;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.layout.BlockTree;
import java.util.Optional;

/** Takes an expired block off its month or its root, and drops it. */
public record BlockRemover(Database coordinator, Leases leases, DurableSteps steps) {
    /** A leaving block never comes back under its name, so this needs no fence. The lease only makes runs take turns. */
    public void detach(ManagedTable table, Block block) {
        String relation = table.relationOf(block);
        try (Lease unused = LeaseTakenException.orElse(leases.take("detaching from " + table.id()))) {
            String parent = coordinator
                    .get(sql -> BlockTree.read(sql, table, block.range()))
                    .parentOf(table, block.range());
            detachConcurrently(parent, relation);
            steps.change("drop block", coordinator, sql -> drop(sql, table, parent, block));
        }
    }

    private static void drop(Sql transaction, ManagedTable table, String parent, Block block) {
        String relation = table.relationOf(block);
        if (BlockLayout.childrenOf(transaction, parent).contains(relation)) {
            transaction.execute("ALTER TABLE %s DETACH PARTITION %s".formatted(parent, relation));
            TableLocks.stopWaiting(transaction);
        }
        transaction.execute("DROP TABLE IF EXISTS " + relation);
        block.forget(transaction);
    }

    /** PostgreSQL cannot do this beside a DEFAULT partition. There {@link #drop} detaches, after a short wait for the parent. */
    private void detachConcurrently(String parent, String relation) {
        try (Sql sql = coordinator.connect()) {
            // These waits are for transactions to end, and no query queues behind them.
            sql.execute("SET lock_timeout = '2s'");
            Optional<String> how = sql.first("""
                    SELECT CASE WHEN inhdetachpending THEN 'FINALIZE' ELSE 'CONCURRENTLY' END AS how
                    FROM pg_inherits JOIN pg_partitioned_table ON partrelid = inhparent
                    WHERE inhrelid = to_regclass(?) AND (inhdetachpending OR partdefid = 0)
                    """, row -> row.text("how"), relation);
            if (how.isPresent()) {
                String detach = "ALTER TABLE %s DETACH PARTITION %s %s".formatted(parent, relation, how.get());
                steps.run("detach", () -> sql.execute(detach));
            }
        }
    }
}
