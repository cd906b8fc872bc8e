package io.shardline.lifecycle.retain;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/** Takes partitions out of a table, brings them back, and at last lets their files go. */
public record PartitionExpirer(Site site) {
    /** The planner is asked again under lock, since a hold may have been placed meanwhile. */
    public void expire(ManagedTable table, PartitionPlanner planner, PartitionPlanner.Expiry planned, int starved) {
        Block block = planned.block();
        Consumer<Sql> catalog = sql -> {
            PartitionPlanner.Expiry expiry = planner.expire(
                            block, Partitions.lockBlock(sql, block.id()), Hold.of(sql, table.id()))
                    .filter(now -> now.whole() == planned.whole())
                    .orElseThrow(() -> Kind.BUSY.error(
                            "The block " + block.range() + " of " + table.name() + " has changed", "Try again"));
            expiry.partitions().forEach(partition -> Partitions.expire(sql, partition.id()));
        };
        if (!planned.whole()) {
            new BlockSwapper(site).change(table, block, starved, catalog, sql -> {});
            return;
        }
        site.faults()
                .run(
                        "expire",
                        () -> site.locks().change(site.coordinator(), sql -> {
                            table.pin(sql);
                            BlockLayout.requireNoDependents(sql, table.relationOf(block));
                            BlockLayout.childrenOf(sql, table.relationOf(block))
                                    .forEach(child -> BlockLayout.requireNoDependents(sql, child));
                            catalog.accept(sql);
                            block.markLeaving(sql);
                        }));
    }

    /**
     * Expires the block's hot partitions that have a whole file, in the swap that puts the file in place. So they are
     * never a foreign table. Returns how many there were.
     */
    public int expireExported(ManagedTable table, PartitionPlanner planner, Block block, int starved) {
        BlockSwapper.Outcome outcome = new BlockSwapper(site).promote(table, block, starved, (sql, swapped) -> {
            if (swapped.isHot() && requireNonNull(swapped.successor()).isFile()) {
                expireSwapped(sql, table, planner, block, swapped);
            }
        });
        return outcome.swapped().size();
    }

    private static void expireSwapped(
            Sql transaction, ManagedTable table, PartitionPlanner planner, Block block, Partition partition) {
        if (!planner.isPastRetention(partition, Hold.of(transaction, table.id()))) {
            throw Kind.BUSY.error("The holds of " + table.name() + " have changed", "Try again");
        }
        Partitions.expire(transaction, partition.id());
        if (Partitions.inBlock(transaction, block.id()).isEmpty()) {
            block.markLeaving(transaction);
        }
    }

    /** A leaving block never comes back under its name, so this needs no fence. The lease only makes runs take turns. */
    public void detach(ManagedTable table, Block block) {
        String relation = table.relationOf(block);
        try (Lease unused = LeaseTakenException.orElse(site.leases().take("detaching from " + table.id()))) {
            detachConcurrently(table, relation);
            site.faults()
                    .run(
                            "drop block",
                            () -> site.locks().change(site.coordinator(), sql -> {
                                if (BlockLayout.childrenOf(sql, table.name()).contains(relation)) {
                                    sql.execute("ALTER TABLE %s DETACH PARTITION %s".formatted(table.name(), relation));
                                    TableLocks.stopWaiting(sql);
                                }
                                sql.execute("DROP TABLE IF EXISTS " + relation);
                                block.forget(sql);
                            }));
        }
    }

    /** PostgreSQL cannot do this beside a DEFAULT partition. The block is then detached with a short wait for the root. */
    private void detachConcurrently(ManagedTable table, String relation) {
        try (Sql sql = site.coordinator().connect()) {
            // These waits are for transactions to end, and no query queues behind them.
            sql.execute("SET lock_timeout = '2s'");
            Optional<String> how = sql.first("""
                    SELECT CASE WHEN inhdetachpending THEN 'FINALIZE' ELSE 'CONCURRENTLY' END AS how
                    FROM pg_inherits JOIN pg_partitioned_table ON partrelid = inhparent
                    WHERE inhrelid = to_regclass(?) AND (inhdetachpending OR partdefid = 0)
                    """, row -> row.text("how"), relation);
            how.ifPresent(words -> site.faults()
                    .run(
                            "detach",
                            () -> sql.execute(
                                    "ALTER TABLE %s DETACH PARTITION %s %s".formatted(table.name(), relation, words))));
        }
    }

    public void revive(ManagedTable table, PartitionPlanner planner, Partition partition, int starved) {
        revive(table, planner, partition, starved, sql -> {});
    }

    /** Brings a partition back as the table that has been built as its successor, so that it is never a foreign table. */
    public void reviveAsTable(ManagedTable table, PartitionPlanner planner, Partition planned, int starved) {
        revive(table, planner, planned, starved, sql -> {
            Partition now = Partitions.lock(sql, planned.id())
                    .filter(found -> found.isStaged()
                            && requireNonNull(found.successor()).isLocal())
                    .orElseThrow(() -> changed(table, planned));
            Segment successor = requireNonNull(now.successor());
            if (deleteLateRows(sql, table, now) != requireNonNull(now.successorLate())) {
                throw changed(table, planned);
            }
            Partitions.promote(sql, now.id(), successor);
            Segments.retire(sql, now.segment().id(), site.settings().archive().deleteFilesAfter());
        });
    }

    private void revive(
            ManagedTable table, PartitionPlanner planner, Partition partition, int starved, Consumer<Sql> then) {
        Block block = site.locks()
                .briefly(site.coordinator(), sql -> PartitionCreator.blockFor(sql, table, planner, partition.range()));
        Consumer<Sql> catalog = sql -> {
            if (!Block.overlapping(sql, table.id(), block.range()).contains(block)) {
                throw Kind.BUSY.error(
                        "The block " + block.range() + " of " + table.name() + " is leaving", "Try again");
            }
            Partitions.revive(sql, partition.id(), block);
        };
        new BlockSwapper(site).change(table, block, starved, catalog.andThen(then), sql -> {});
    }

    private static ShardlineException changed(ManagedTable table, Partition partition) {
        return Kind.BUSY.error("Another job changed " + table.name() + " " + partition.range(), "Try again");
    }

    private static long deleteLateRows(Sql transaction, ManagedTable table, Partition partition) {
        return transaction.execute(
                "DELETE FROM " + table.lateTable() + " WHERE " + table.withinRemote(partition.range()));
    }

    /** The point of no return. */
    public void forget(ManagedTable table, PartitionPlanner planner, Partition planned) {
        site.faults()
                .run(
                        "forget partition",
                        () -> site.coordinator().atomically(sql -> {
                            table.lockRow(sql);
                            Partitions.lock(sql, planned.id())
                                    .filter(now -> now.state() == Partition.State.EXPIRED
                                            && planner.isPastRetention(now, Hold.of(sql, table.id())))
                                    .ifPresent(now -> {
                                        deleteLateRows(sql, table, now);
                                        Partitions.forget(sql, now.id());
                                        Segments.retire(sql, now.segment().id(), Duration.ZERO);
                                    });
                        }));
    }
}
