package io.shardline.lifecycle.policy;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.TimeRange;
import io.shardline.support.ShardlineException;
import io.shardline.table.layout.BlockTree;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides what should happen to a table, from its catalog rows, its policy and the time. It touches nothing. */
public record PartitionPlanner(TablePolicy policy, Instant now) {
    /** The most partitions that one request may create. */
    public static final int MOST_CREATED = 50_000;

    /** How long before its start a partition loses the guard that slows bulk inserts. */
    private static final Duration GUARD_LEAD = Duration.ofMinutes(15);

    /** An outage longer than this is more likely a clock that jumped. */
    private static final Duration LONGEST_GAP = Duration.ofDays(31);

    /** Partitions to make in one block, which may itself be new. */
    public record Creation(TimeRange block, List<TimeRange> partitions) {}

    /** Partitions to expire in one block; {@code whole} if they are all that it has. */
    public record Expiry(Block block, List<Partition> partitions, boolean whole) {}

    /** What must be covered now: from the end of the last pass's window, so that an outage leaves no gap. */
    public TimeRange window(@Nullable Instant precreatedUntil) {
        TimeRange ahead = policy.interval().around(now).span(policy.interval().around(now.plus(policy.precreate())));
        if (precreatedUntil == null || precreatedUntil.isAfter(now)) {
            return ahead;
        }
        Instant earliest = Collections.max(List.of(precreatedUntil, now.minus(LONGEST_GAP), retainedFrom()));
        return ahead.span(new TimeRange(earliest, now));
    }

    /** The range, widened to whole blocks: the catalog rows that {@link #create} needs to see. */
    public TimeRange surroundings(TimeRange range) {
        return policy.interval()
                .block()
                .around(range.start())
                .span(policy.interval().block().around(range.end()));
    }

    /** As the other {@code create}, for a table without groups. */
    public List<Creation> create(TimeRange range, List<Partition> partitions, List<Block> blocks) {
        return create(range, partitions, new BlockTree(blocks, List.of()));
    }

    /** Fills the holes in a range: the present block first, then the future, then the past from its end. */
    public List<Creation> create(TimeRange range, List<Partition> partitions, BlockTree tree) {
        if (policy.interval().indexOf(range.end()) - policy.interval().indexOf(range.start()) > MOST_CREATED) {
            throw ShardlineException.Kind.BAD_INPUT.error(
                    "The range %s needs more than %d partitions of %s"
                            .formatted(range, MOST_CREATED, policy.interval()),
                    "Check the dates, or backfill in parts");
        }
        NavigableMap<Instant, TimeRange> taken = byStart(partitions.stream().map(Partition::range));
        List<TimeRange> leaving =
                tree.blocks().stream().filter(Block::leaving).map(Block::range).toList();
        NavigableMap<Instant, TimeRange> known = byStart(tree.blocks().stream().map(Block::range));
        NavigableSet<Instant> groupEdges = new TreeSet<>(List.of(Instant.MIN, Instant.MAX));
        tree.groups()
                .forEach(group -> groupEdges.addAll(
                        List.of(group.range().start(), group.range().end())));
        Map<TimeRange, List<TimeRange>> holes = new LinkedHashMap<>();
        Instant at = policy.interval().around(range.start()).start();
        while (at.isBefore(range.end())) {
            TimeRange free = freeAround(
                    taken, at, new TimeRange(at, policy.interval().around(at).end()));
            if (taken.containsKey(free.start())) {
                at = free.end();
                continue;
            }
            TimeRange betweenEdges =
                    new TimeRange(requireNonNull(groupEdges.floor(at)), requireNonNull(groupEdges.higher(at)));
            TimeRange block =
                    freeAround(known, at, policy.interval().block().around(at).intersect(betweenEdges));
            TimeRange partition = free.intersect(block);
            if (!leaving.contains(block) && partition.end().isAfter(range.start())) {
                holes.computeIfAbsent(block, key -> new ArrayList<>()).add(partition);
            }
            at = partition.end();
        }
        return holes.entrySet().stream()
                .map(hole -> new Creation(hole.getKey(), hole.getValue()))
                .sorted(Comparator.comparing(
                                (Creation creation) -> creation.block().endedBy(now))
                        .thenComparing(creation ->
                                Duration.between(now, creation.block().end()).abs()))
                .toList();
    }

    public boolean wantsGuard(TimeRange partition) {
        return partition.start().isAfter(now.plus(GUARD_LEAD));
    }

    /** Taking a guard off locks the partition, so one that has gone live with its guard keeps it for that time. */
    public static boolean isDueForUnguard(Partition partition, Instant now) {
        return partition.guarded()
                && !partition.range().start().isAfter(now.plus(GUARD_LEAD))
                && !partition.range().contains(now);
    }

    /** A swap locks its block, so it stays out of the one that live inserts go to, and of one that is about to be. */
    public boolean maySwapIn(Block block) {
        return block.range().endedBy(now) || wantsGuard(block.range());
    }

    /**
     * Whether a hot partition is due.
     *
     * @param insist archive also what a restore asked to keep hot
     */
    public boolean isDueForArchive(Partition partition, Block block, boolean insist) {
        Instant cutoff = Collections.max(List.of(now.minus(policy.archiveAfter()), retainedFrom()));
        return partition.isHot()
                && block.range().endedBy(now)
                && partition.range().endedBy(cutoff)
                && (insist
                        || partition.hotUntil() == null
                        || !partition.hotUntil().isAfter(now));
    }

    /** When a hot partition is old enough to be archived. */
    public Instant dueAt(Partition partition, Block block) {
        return Collections.max(
                List.of(block.range().end(), partition.range().end().plus(policy.archiveAfter())));
    }

    /** Rows before this time may go. It moves a block at a time, so that most blocks leave whole. */
    public Instant retainedFrom() {
        return policy.retain() == null
                ? TimeRange.ALL.start()
                : policy.interval().block().around(now.minus(policy.retain())).start();
    }

    public boolean isPastRetention(Partition partition, List<Hold> holds) {
        return partition.range().endedBy(retainedFrom())
                && holds.stream().noneMatch(hold -> hold.range().overlaps(partition.range()));
    }

    /** Only archived partitions expire, so that there is always a file to undo it from. */
    public Optional<Expiry> expire(Block block, List<Partition> inBlock, List<Hold> holds) {
        // A file that also holds partitions which stay must be split first.
        Set<Long> staying = inBlock.stream()
                .filter(partition -> !isPastRetention(partition, holds))
                .map(partition -> partition.segment().id())
                .collect(toSet());
        List<Partition> due = inBlock.stream()
                .filter(partition -> !partition.isHot()
                        && !staying.contains(partition.segment().id()))
                .toList();
        return due.isEmpty() ? Optional.empty() : Optional.of(new Expiry(block, due, due.size() == inBlock.size()));
    }

    /** The range that holds the time, if there is one; else the part of {@code wanted} around it that is free. */
    private static TimeRange freeAround(NavigableMap<Instant, TimeRange> ranges, Instant time, TimeRange wanted) {
        Map.Entry<Instant, TimeRange> before = ranges.floorEntry(time);
        if (before != null && before.getValue().contains(time)) {
            return before.getValue();
        }
        Instant next = ranges.higherKey(time);
        return wanted.intersect(new TimeRange(
                before == null ? wanted.start() : before.getValue().end(), next == null ? wanted.end() : next));
    }

    private static NavigableMap<Instant, TimeRange> byStart(Stream<TimeRange> ranges) {
        NavigableMap<Instant, TimeRange> map = new TreeMap<>();
        ranges.forEach(range -> map.put(range.start(), range));
        return map;
    }
}
