package io.shardline.catalog;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A time range of a table, and where its rows are.
 *
 * @param successor what is being built to replace {@code segment}
 * @param rewrite what makes the successor; null if there is none, or if a node of an earlier release makes it
 * @param guarded whether the coordinator notes the first insert into this future partition
 * @param hotUntil the partition is not archived before this time
 */
public record Partition(
        long id,
        long blockId,
        TimeRange range,
        State state,
        Segment segment,
        @Nullable Segment successor,
        @Nullable RewriteRow rewrite,
        boolean guarded,
        @Nullable Instant hotUntil) {

    /** Expired partitions are out of the table, but their files are kept for a while. */
    public enum State {
        HOT,
        ARCHIVED,
        EXPIRED
    }

    public boolean isHot() {
        return state == State.HOT;
    }

    /** Whether only the swap is left to do. */
    public boolean isStaged() {
        return rewrite != null && rewrite.staged();
    }

    public boolean isIn(long rewriteId) {
        return rewrite != null && rewrite.id() == rewriteId;
    }

    /** The range of partitions that are in time order. */
    public static TimeRange span(List<Partition> partitions) {
        return partitions.get(0).range.span(partitions.get(partitions.size() - 1).range);
    }

    /** Cuts partitions that are in time order into groups of neighbours, wherever two do not belong together. */
    public static List<List<Partition>> runs(List<Partition> partitions, BiPredicate<Partition, Partition> together) {
        List<List<Partition>> runs = new ArrayList<>();
        Partition last = null;
        for (Partition next : partitions) {
            if (last == null || !last.range.end().equals(next.range.start()) || !together.test(last, next)) {
                runs.add(new ArrayList<>());
            }
            runs.get(runs.size() - 1).add(next);
            last = next;
        }
        return runs;
    }

    /** The partitions of each segment, of partitions that are in time order. */
    public static List<List<Partition>> bySegment(List<Partition> partitions) {
        return runs(partitions, (one, next) -> one.segment.id() == next.segment.id());
    }

    /** Whether nothing that a plan goes by has changed between two readings. */
    public static boolean areUnchanged(List<Partition> before, List<Partition> now) {
        return before.stream()
                .map(Partition::standing)
                .toList()
                .equals(now.stream().map(Partition::standing).toList());
    }

    private List<Object> standing() {
        return List.of(
                id,
                blockId,
                state,
                segment.id(),
                Optional.ofNullable(successor).map(Segment::id),
                isStaged(),
                Optional.ofNullable(hotUntil));
    }

    /** Whether a writer may bypass the root. It must lock the segment first, and read the partition afterwards. */
    public boolean isPlainlyHot() {
        return isHot() && successor == null && !guarded;
    }
}
