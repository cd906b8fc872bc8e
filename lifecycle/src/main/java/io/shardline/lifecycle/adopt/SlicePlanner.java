package io.shardline.lifecycle.adopt;

import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.lifecycle.policy.TablePolicy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Decides where a leaf without an end stops, what follows it, and into which partitions leaves are cut. It touches nothing. */
record SlicePlanner(TablePolicy policy, Instant now) {
    /** Old slices go into files, which several of them can share. */
    static final int MOST_OLD = 500;

    /** Each recent slice becomes a table, and one swap attaches them all. This many cover a week of hours. */
    static final int MOST_RECENT = 192;

    /** For what is too recent to archive, but older than the {@link #MOST_RECENT} slices. */
    static final int MOST_BETWEEN = 32;

    /** Gives the archive job time to put the tables after a leaf on shards, before rows go to them. */
    private static final Duration LONGEST_LEAD = Duration.ofMinutes(30);

    /** The end for a leaf that has none: an interval's end soon after now, and no earlier than its rows need. */
    Instant endAfter(Instant latestRow) {
        TimeRange present = policy.interval().around(now);
        Duration half = Duration.between(present.start(), present.end()).dividedBy(2);
        Instant soon = now.plus(Collections.min(List.of(half, LONGEST_LEAD)));
        return policy.interval().around(latest(soon, latestRow)).end();
    }

    /** The slices of each table that follows a leaf's chosen end. They reach to the end of the next day at least. */
    List<List<TimeRange>> tablesAfter(Instant end, Instant latestRow) {
        Instant tomorrow = latest(now, latestRow).plus(Duration.ofDays(1));
        TimeRange ahead = new TimeRange(
                end,
                days().around(PartitionInterval.DAY.around(tomorrow).end().minusSeconds(1))
                        .end());
        PartitionInterval slices =
                policy.interval().block().equals(PartitionInterval.HOUR) ? PartitionInterval.HOUR : policy.interval();
        return cells(ahead, days()).stream().map(day -> cells(day, slices)).toList();
    }

    /** The partitions that a leaf stands for until the archive job rewrites it. */
    List<TimeRange> slicesOf(LeafTable leaf) {
        TimeRange range = leaf.range();
        Instant cutoff = now.minus(policy.archiveAfter());
        if (!leaf.openEnd()) {
            boolean isOrdinary = !range.endedBy(cutoff)
                    && range.endedBy(policy.interval().around(range.start()).end());
            return isOrdinary ? List.of(range) : wholeDays(range, MOST_OLD);
        }
        Instant recentFrom = latest(range.start(), days().around(cutoff).start());
        List<TimeRange> recent = lastCells(new TimeRange(recentFrom, range.end()));
        Instant cellsFrom = recent.isEmpty() ? range.end() : recent.get(0).start();
        Instant oldUntil = Collections.min(List.of(recentFrom, cellsFrom));
        return Stream.of(
                        wholeDays(new TimeRange(range.start(), oldUntil), MOST_OLD),
                        wholeDays(new TimeRange(oldUntil, cellsFrom), MOST_BETWEEN),
                        recent)
                .flatMap(List::stream)
                .toList();
    }

    /** The policy's grid if that is of whole days, or else days. */
    private PartitionInterval days() {
        return policy.interval().isWholeDays() ? policy.interval() : PartitionInterval.DAY;
    }

    /** The newest intervals of the range. If they are too many, they start at a midnight where one is among them. */
    private List<TimeRange> lastCells(TimeRange range) {
        Instant start = range.end();
        for (int count = 0; count < MOST_RECENT && start.isAfter(range.start()); count++) {
            start = policy.interval().around(start.minusSeconds(1)).start();
        }
        if (!start.isAfter(range.start())) {
            return cells(range, policy.interval());
        }
        Instant from = Optional.of(
                        PartitionInterval.DAY.around(start.minusSeconds(1)).end())
                .filter(now::isAfter)
                .orElse(start);
        return cells(new TimeRange(from, range.end()), policy.interval());
    }

    private static List<TimeRange> cells(TimeRange range, PartitionInterval grid) {
        List<TimeRange> cells = new ArrayList<>();
        for (Instant at = range.start();
                at.isBefore(range.end());
                at = grid.around(at).end()) {
            cells.add(grid.around(at).intersect(range));
        }
        return cells;
    }

    /** Equal numbers of days from the range's start. The last slice also takes what is left over. */
    private static List<TimeRange> wholeDays(TimeRange range, int most) {
        if (range.isEmpty()) {
            return List.of();
        }
        long days = Math.max(1, Duration.between(range.start(), range.end()).toDays());
        long step = (days + most - 1) / most;
        List<TimeRange> slices = new ArrayList<>();
        Instant start = range.start();
        for (long left = days / step; left > 0; left--) {
            Instant end = left == 1 ? range.end() : start.plus(Duration.ofDays(step));
            slices.add(new TimeRange(start, end));
            start = end;
        }
        return slices;
    }

    private static Instant latest(Instant one, Instant other) {
        return Collections.max(List.of(one, other));
    }
}
