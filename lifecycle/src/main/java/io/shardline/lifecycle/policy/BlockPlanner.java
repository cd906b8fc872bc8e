package io.shardline.lifecycle.policy;

import io.shardline.catalog.BlockGroup;
import io.shardline.catalog.TimeRange;
import io.shardline.table.layout.BlockTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Decides the ranges of new blocks and groups, beside those that a table has. It touches nothing.
 *
 * @param expiredFiles the ranges of files that may come back, each of which then has to fit into one block
 */
public record BlockPlanner(PartitionInterval interval, BlockTree tree, List<TimeRange> expiredFiles) {
    /** The new block for a range that the tree has room for. */
    public TimeRange blockFor(TimeRange range) {
        return fit(range, interval.block().around(range.start()));
    }

    /** The groups to make above a new block, the outermost first. A group that would hold only this block is left out. */
    public List<TimeRange> groupsFor(TimeRange block) {
        List<TimeRange> groups = new ArrayList<>();
        Optional<TimeRange> present = tree.groupAround(block).map(BlockGroup::range);
        TimeRange parent = present.orElseGet(() -> fit(block, interval.monthOf(block.start())));
        if (present.isEmpty()) {
            groups.add(parent);
        }
        TimeRange day = PartitionInterval.DAY.around(block.start());
        if (interval.block().equals(PartitionInterval.HOUR) && !day.covers(parent)) {
            TimeRange inner = fit(block, day).intersect(parent);
            if (!inner.equals(parent) && day.covers(inner)) {
                groups.add(inner);
            }
        }
        groups.removeIf(block::equals);
        return groups;
    }

    private TimeRange fit(TimeRange core, TimeRange usual) {
        TimeRange wanted = usual.span(core);
        return tree.roomAround(
                core, expiredFiles.stream().filter(wanted::overlaps).reduce(wanted, TimeRange::span));
    }
}
