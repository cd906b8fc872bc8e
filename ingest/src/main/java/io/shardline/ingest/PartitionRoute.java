package io.shardline.ingest;

import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;

/** The way that a request's rows take to one partition, and those that wait to be sent. */
final class PartitionRoute {
    private final TimeRange range;
    private final String lane;
    private final String copy;
    private CopyBatch waiting = new CopyBatch();
    private long rows;

    /** {@code lane} is a shard's name; the local one leads through the root. */
    PartitionRoute(TimeRange range, String lane, String copy) {
        this.range = range;
        this.lane = lane;
        this.copy = copy;
    }

    TimeRange range() {
        return range;
    }

    String lane() {
        return lane;
    }

    boolean isDirect() {
        return !lane.equals(Segment.LOCAL);
    }

    String copy() {
        return copy;
    }

    CopyBatch waiting() {
        return waiting;
    }

    CopyBatch take() {
        CopyBatch taken = waiting;
        waiting = new CopyBatch();
        rows += taken.rows();
        return taken;
    }

    /** How many were taken. */
    long rows() {
        return rows;
    }
}
