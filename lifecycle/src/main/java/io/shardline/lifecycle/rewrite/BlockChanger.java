package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.Block;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.layout.BlockMerge;
import io.shardline.table.layout.BlockTree;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** Changes which relations a block consists of, while holding up its readers and writers as briefly as possible. */
public final class BlockChanger {
    private final Database coordinator;
    private final DurableSteps steps;
    private final Duration lockTimeout;
    private final Duration maxLockTimeout;

    public BlockChanger(Database coordinator, DurableSteps steps, Duration lockTimeout, Duration maxLockTimeout) {
        this.coordinator = coordinator;
        this.steps = steps;
        this.lockTimeout = lockTimeout;
        this.maxLockTimeout = maxLockTimeout;
    }

    /**
     * In one transaction: changes the catalog, locks the block, makes its children match the catalog, and runs the last
     * checks.
     *
     * @param starved how many earlier tries failed for want of the lock; each doubles the wait, up to its maximum
     */
    public void change(ManagedTable table, Block block, int starved, Consumer<Sql> catalog, Consumer<Sql> underLock) {
        try {
            steps.atomically("swap", coordinator, sql -> {
                TableLocks.waitAtMost(sql, allowance(starved));
                table.pin(sql);
                requireNotMerged(sql, table, block);
                catalog.accept(sql);
                lockAndLayOut(sql, table, block);
                underLock.accept(sql);
                steps.reach("inside swap");
            });
        } catch (DatabaseException e) {
            throw e.kind() == Kind.BUSY ? cannotLock(table.relationOf(block)) : e;
        }
    }

    /**
     * In one transaction: runs the check with the table pinned, and makes one block of all those in the range. See
     * {@link BlockMerge} for what that locks.
     */
    public void merge(ManagedTable table, TimeRange range, int starved, Consumer<Sql> check) {
        try {
            steps.atomically("collapse", coordinator, sql -> {
                TableLocks.waitAtMost(sql, allowance(starved));
                table.pin(sql);
                check.accept(sql);
                new BlockMerge(sql, table, range).apply();
                steps.reach("inside collapse");
            });
        } catch (DatabaseException e) {
            throw e.kind() == Kind.BUSY
                    ? cannotLock(coordinator
                            .get(sql -> BlockTree.read(sql, table, range))
                            .parentOf(table, range))
                    : e;
        }
    }

    private static void requireNotMerged(Sql transaction, ManagedTable table, Block block) {
        if (Block.overlapping(transaction, table.id(), block.range()).stream()
                .noneMatch(now -> now.id() == block.id())) {
            throw BlockLayout.changing(table, block.range());
        }
    }

    private Duration allowance(int starved) {
        return Collections.min(List.of(lockTimeout.multipliedBy(1L << Math.min(starved, 20)), maxLockTimeout));
    }

    private static void lockAndLayOut(Sql transaction, ManagedTable table, Block block) {
        // The layout is worked out before the lock is taken, to keep the pause short.
        BlockLayout layout = new BlockLayout(transaction, table, block);
        transaction.execute("LOCK TABLE ONLY " + table.relationOf(block) + " IN ACCESS EXCLUSIVE MODE");
        TableLocks.stopWaiting(transaction);
        layout.apply();
    }

    private ShardlineException cannotLock(String relation) {
        String holders = coordinator.get(sql -> TableLocks.holders(sql, relation));
        return Kind.BUSY.error(
                "Cannot lock " + relation + (holders.isEmpty() ? "" : ", which is held by " + holders),
                "A later pass tries again; if readers always overlap, raise max-lock-timeout");
    }
}
