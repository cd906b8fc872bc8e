package io.shardline.lifecycle.rewrite;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.shardline.catalog.Block;
import io.shardline.catalog.FormatGate;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.policy.BlockPlanner;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.layout.BlockMerge;
import io.shardline.table.layout.BlockRelations;
import io.shardline.table.layout.BlockTree;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;

/** Finds or makes blocks, and the months above new ones, in a transaction that has pinned the table. */
public record BlockPlacer(Sql transaction, ManagedTable table, PartitionInterval interval) {
    /** No month or block that is planned around a range reaches further from it than this. */
    private static final Duration REACH = Duration.ofDays(62);

    /** The block that covers the range, or a new one with just this range. Fails as BUSY if others are in its way. */
    public Block ensure(TimeRange range) {
        if (BlockTree.read(transaction, table, range).hasRoomFor(range)) {
            addGroups(plannerAround(range).groupsFor(range));
        }
        return BlockLayout.ensureBlock(transaction, table, range);
    }

    /**
     * One block that covers the range, whatever is there. If the range cuts blocks or groups, they become one block, which
     * locks their parent until the transaction ends.
     */
    public Block cover(TimeRange range) {
        BlockTree tree = BlockTree.read(transaction, table, range);
        if (tree.hasRoomFor(range)) {
            return ensure(plannerAround(range).blockFor(range));
        }
        boolean isCovered =
                tree.blocks().stream().anyMatch(block -> block.range().covers(range));
        return isCovered ? ensure(range) : new BlockMerge(transaction, table, range).apply();
    }

    /** Makes the months for a table that has none yet, and that is about to get these blocks, in time order. */
    public void addMonthsFor(Collection<TimeRange> blocks) {
        List<List<TimeRange>> months = List.copyOf(blocks.stream()
                .collect(groupingBy(
                        block -> PartitionInterval.MONTH.around(block.start()), LinkedHashMap::new, toList()))
                .values());
        for (int i = 0; i < months.size(); i++) {
            List<TimeRange> members = months.get(i);
            TimeRange month = members.get(0).span(members.get(members.size() - 1));
            if (i == months.size() - 1) {
                month = month.span(new TimeRange(
                        month.start(), interval.monthOf(month.start()).end()));
            }
            if (!members.contains(month)) {
                // The first month leaves room for a backfill.
                addGroups(List.of(
                        i == 0
                                ? month.span(new TimeRange(
                                        interval.monthOf(month.start()).start(), month.end()))
                                : month));
            }
        }
    }

    /** A month could overlap a partition of the user's, or take rows from their DEFAULT partition. */
    private void addGroups(List<TimeRange> groups) {
        if (!groups.isEmpty()
                && FormatGate.isOpen(transaction)
                && BlockRelations.ofTheUser(transaction, table).isEmpty()) {
            groups.forEach(group -> BlockRelations.addGroup(transaction, table, group));
        }
    }

    private BlockPlanner plannerAround(TimeRange range) {
        TimeRange near = new TimeRange(range.start().minus(REACH), range.end().plus(REACH));
        List<TimeRange> expired = Block.expiredFiles(transaction, table.id(), near);
        return new BlockPlanner(
                interval, BlockTree.read(transaction, table, expired.stream().reduce(near, TimeRange::span)), expired);
    }
}
