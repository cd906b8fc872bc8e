package io.shardline.lifecycle.policy;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.shardline.catalog.Block;
import io.shardline.catalog.BlockGroup;
import io.shardline.catalog.TimeRange;
import io.shardline.table.layout.BlockTree;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Decides which ranges become one block, because they have ended and hold only archived partitions. It touches nothing.
 *
 * @param hotBlocks the ids of the blocks that have a hot partition
 */
public record CollapsePlanner(PartitionInterval interval, Instant now, BlockTree tree, Set<Long> hotBlocks) {
    /** The time under a lock grows with the blocks that go. This many are a month of days. */
    static final int MOST_AT_ONCE = 31;

    /** One step towards a month that is one block. */
    public record Collapse(TimeRange range, List<Block> blocks, boolean locksRoot) {}

    /** The groups come first, and then the months whose blocks hang under the root. No two of the ranges overlap. */
    public List<Collapse> collapses() {
        List<Collapse> collapses = new ArrayList<>();
        for (BlockGroup group : tree.groups()) {
            BlockTree inside = tree.within(group.range());
            if (inside.groups().size() == 1 && isSettled(group.range(), inside.blocks())) {
                collapses.addAll(inBatches(group.range(), inside.blocks(), false));
            }
        }
        blocksUnderRoot().forEach((month, blocks) -> {
            if (blocks.size() > 1 && !hasGroupStartingIn(month)) {
                TimeRange range = tree.roomAround(spanOf(blocks), interval.monthOf(month.start()));
                if (month.endedBy(now) && isSettled(range, blocks)) {
                    collapses.addAll(inBatches(range, blocks, true));
                }
            }
        });
        return collapses;
    }

    /** By the calendar month in which they start. */
    private Map<TimeRange, List<Block>> blocksUnderRoot() {
        return tree.blocks().stream()
                .filter(block -> tree.groupAround(block.range()).isEmpty())
                .collect(groupingBy(
                        block -> PartitionInterval.MONTH.around(block.range().start()), LinkedHashMap::new, toList()));
    }

    private boolean hasGroupStartingIn(TimeRange month) {
        return tree.groups().stream()
                .anyMatch(group -> month.contains(group.range().start()));
    }

    private boolean isSettled(TimeRange range, List<Block> blocks) {
        return range.endedBy(now)
                && blocks.stream().noneMatch(block -> block.leaving() || hotBlocks.contains(block.id()));
    }

    /** Too many blocks for one lock are first merged into fewer, which a later plan then takes up. */
    private static List<Collapse> inBatches(TimeRange range, List<Block> blocks, boolean locksRoot) {
        if (blocks.size() <= MOST_AT_ONCE) {
            return List.of(new Collapse(range, blocks, locksRoot));
        }
        List<Collapse> batches = new ArrayList<>();
        for (int first = 0; first + MOST_AT_ONCE <= blocks.size(); first += MOST_AT_ONCE) {
            List<Block> batch = blocks.subList(first, first + MOST_AT_ONCE);
            batches.add(new Collapse(spanOf(batch), batch, locksRoot));
        }
        return batches;
    }

    private static TimeRange spanOf(List<Block> blocks) {
        return blocks.get(0).range().span(blocks.get(blocks.size() - 1).range());
    }
}
