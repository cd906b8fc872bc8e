package io.shardline.catalog;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A time range of a table, and where its rows are.
 *
 * @param successor what is being built to replace {@code segment}
 * @param successorLate set once the successor is whole: how many late rows it took in
 * @param guarded whether the coordinator notes the first insert into this future partition
 * @param hotUntil not to be archived before this time
 */
public record Partition(
        long id,
        long blockId,
        TimeRange range,
        State state,
        Segment segment,
        @Nullable Segment successor,
        @Nullable Long successorLate,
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
        return successorLate != null;
    }

    /** Whether rows may be written straight to the segment by one who has locked it and then seen this. */
    public boolean isPlainlyHot() {
        return isHot() && successor == null && !guarded;
    }
}
