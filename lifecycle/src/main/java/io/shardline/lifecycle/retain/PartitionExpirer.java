package io.shardline.lifecycle.retain;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.rewrite.BlockChanger;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.LateRows;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** Takes partitions out of a table, brings them back, and at last lets their files go. */
public final class PartitionExpirer {
    private final Database coordinator;
    private final TableLocks locks;
    private final DurableSteps steps;
    private final BlockChanger blocks;
    private final BlockSwapper swapper;
    private final Duration deleteFilesAfter;

    public PartitionExpirer(
            Database coordinator,
            TableLocks locks,
            DurableSteps steps,
            BlockChanger blocks,
            BlockSwapper swapper,
            Duration deleteFilesAfter) {
        this.coordinator = coordinator;
        this.locks = locks;
        this.steps = steps;
        this.blocks = blocks;
        this.swapper = swapper;
        this.deleteFilesAfter = deleteFilesAfter;
    }

    /** Takes partitions out of their block, or marks the whole block as leaving, to be detached next. */
    public void expire(ManagedTable table, PartitionPlanner planner, PartitionPlanner.Expiry planned, int starved) {
        Block block = planned.block();
        if (!planned.whole()) {
            blocks.change(table, block, starved, sql -> recordExpiry(sql, table, planner, planned), sql -> {});
            return;
        }
        steps.change("expire", coordinator, sql -> {
            table.pin(sql);
            requireNoDependents(sql, table.relationOf(block));
            recordExpiry(sql, table, planner, planned);
            block.markLeaving(sql);
        });
    }

    private static void requireNoDependents(Sql sql, String block) {
        BlockLayout.requireNoDependents(sql, block);
        BlockLayout.childrenOf(sql, block).forEach(child -> BlockLayout.requireNoDependents(sql, child));
    }

    /** The planner is asked again under lock, since a hold may have been placed meanwhile. */
    private static void recordExpiry(
            Sql transaction, ManagedTable table, PartitionPlanner planner, PartitionPlanner.Expiry planned) {
        Block block = planned.block();
        List<Partition> partitions = Partitions.lockBlock(transaction, block.id());
        PartitionPlanner.Expiry expiry = planner.expire(block, partitions, Hold.of(transaction, table.id()))
                .filter(now -> now.whole() == planned.whole())
                .orElseThrow(() -> Kind.BUSY.error(
                        "The block " + block.range() + " of " + table.name() + " has changed", "Try again"));
        expiry.partitions().forEach(partition -> Partitions.expire(transaction, partition.id()));
    }

    /**
     * Expires the block's hot partitions that have a staged file, in the swap that puts the file in place. So they are
     * never a foreign table. Returns how many there were.
     */
    public int expireExported(ManagedTable table, PartitionPlanner planner, Block block, int starved) {
        BlockSwapper.Outcome outcome = swapper.promote(table, block, starved, (sql, swapped) -> {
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

    /** Brings an expired partition back as an archived one. */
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
            if (LateRows.delete(sql, table, now)
                    != requireNonNull(now.staging()).lateRows()) {
                throw changed(table, planned);
            }
            Partitions.promote(sql, now.id(), successor);
            Segments.retire(sql, now.segment().id(), deleteFilesAfter);
        });
    }

    private void revive(
            ManagedTable table, PartitionPlanner planner, Partition partition, int starved, Consumer<Sql> then) {
        Block block =
                locks.briefly(coordinator, sql -> PartitionCreator.blockFor(sql, table, planner, partition.range()));
        Consumer<Sql> catalog = sql -> {
            if (!Block.overlapping(sql, table.id(), block.range()).contains(block)) {
                throw Kind.BUSY.error(
                        "The block " + block.range() + " of " + table.name() + " is leaving", "Try again");
            }
            Partitions.revive(sql, partition.id(), block);
        };
        blocks.change(table, block, starved, catalog.andThen(then), sql -> {});
    }

    private static ShardlineException changed(ManagedTable table, Partition partition) {
        return Kind.BUSY.error("Another job changed " + table.name() + " " + partition.range(), "Try again");
    }

    /** Removes an expired partition from the catalog, and lets its file be swept. This cannot be undone. */
    public void forget(ManagedTable table, PartitionPlanner planner, Partition planned) {
        steps.atomically("forget partition", coordinator, sql -> {
            table.lockRow(sql);
            Partitions.lock(sql, planned.id())
                    .filter(now -> now.state() == Partition.State.EXPIRED)
                    .filter(now -> planner.isPastRetention(now, Hold.of(sql, table.id())))
                    .ifPresent(now -> discard(sql, table, now));
        });
    }

    private static void discard(Sql transaction, ManagedTable table, Partition partition) {
        LateRows.delete(transaction, table, partition);
        Partitions.forget(transaction, partition.id());
        Segments.retire(transaction, partition.segment().id(), Duration.ZERO);
    }
}
