package io.shardline.lifecycle.adopt;

import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.policy.PartitionInterval;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Leaves, in time order, that are to share a block. */
record LeafBlock(List<LeafTable> leaves) {
    /** One pause moves no more leaves than this into a block. They are a month of days. */
    static final int MOST_LEAVES = 31;

    /**
     * The blocks for leaves in time order. Those within one day share a block. Each block lengthens the pause, so those
     * that ended before today share one for their month.
     */
    static List<LeafBlock> of(List<LeafTable> leaves, Instant now) {
        Instant today = PartitionInterval.DAY.around(now).start();
        List<LeafBlock> blocks = new ArrayList<>();
        int first = 0;
        for (int next = 1; next <= leaves.size(); next++) {
            Instant start = leaves.get(first).range().start();
            Instant limit = start.isBefore(today)
                    ? Collections.min(
                            List.of(today, PartitionInterval.MONTH.around(start).end()))
                    : PartitionInterval.DAY.around(start).end();
            if (next == leaves.size()
                    || next - first == MOST_LEAVES
                    || !leaves.get(next).range().endedBy(limit)) {
                blocks.add(new LeafBlock(leaves.subList(first, next)));
                first = next;
            }
        }
        return blocks;
    }

    TimeRange range() {
        return leaves.get(0).range().span(leaves.get(leaves.size() - 1).range());
    }

    boolean hasGaps() {
        return TimeRange.joined(leaves.stream().map(LeafTable::range).toList()).size() > 1;
    }
}
