package io.shardline.lifecycle.adopt;

import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.policy.PartitionInterval;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A table that holds rows today: a partition, or the plain table itself.
 *
 * @param openStart whether the start is one that we chose, since it had none
 * @param openEnd the same for the end
 */
record LeafTable(long oid, String name, TimeRange range, boolean openStart, boolean openEnd) {

    private static final int MOST_SLICES = 500;

    /** The parts that are exported one by one: whole days from its start, the last with what is left over. */
    List<TimeRange> slices() {
        long days = Math.max(1, Duration.between(range.start(), range.end()).toDays());
        long step = (days + MOST_SLICES - 1) / MOST_SLICES;
        List<TimeRange> slices = new ArrayList<>();
        Instant start = range.start();
        for (long left = days / step; left > 0; left--) {
            Instant end = left == 1 ? range.end() : start.plus(Duration.ofDays(step));
            slices.add(new TimeRange(start, end));
            start = end;
        }
        return slices;
    }

    /**
     * The blocks for leaves in time order. Those within one day share a block. Each block lengthens the pause, so those
     * that ended before today share one for their month.
     */
    static Map<TimeRange, List<LeafTable>> inBlocks(List<LeafTable> leaves, Instant now) {
        Instant today = PartitionInterval.DAY.around(now).start();
        Map<TimeRange, List<LeafTable>> blocks = new LinkedHashMap<>();
        int first = 0;
        for (int next = 1; next <= leaves.size(); next++) {
            TimeRange start = leaves.get(first).range;
            Instant limit = start.start().isBefore(today)
                    ? Collections.min(List.of(
                            today, PartitionInterval.MONTH.around(start.start()).end()))
                    : PartitionInterval.DAY.around(start.start()).end();
            if (next == leaves.size() || !leaves.get(next).range.endedBy(limit)) {
                blocks.put(start.span(leaves.get(next - 1).range), leaves.subList(first, next));
                first = next;
            }
        }
        return blocks;
    }
}
