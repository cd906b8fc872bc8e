package io.shardline.catalog;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A time range of a table, and where its rows are.
 *
 * @param successor what is being built to replace {@code segment}
 * @param staging set once the successor is complete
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
        @Nullable Staging staging,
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
        return staging != null;
    }

    /** Whether a writer may bypass the root. It must lock the segment first, and read the partition afterwards. */
    public boolean isPlainlyHot() {
        return isHot() && successor == null && !guarded;
    }
}
