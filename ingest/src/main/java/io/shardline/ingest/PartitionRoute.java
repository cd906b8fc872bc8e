package io.shardline.ingest;

import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;

/** The way that a request's rows take to one partition, and the rows that wait to be sent there. */
final class PartitionRoute {
    private final TimeRange range;
    private final String shard;
    private final String copy;
    private CopyBatch waiting = new CopyBatch();
    private long rows;

    /** The shard {@link Segment#LOCAL} means that the rows go through the root on the coordinator. */
    PartitionRoute(TimeRange range, String shard, String copy) {
        this.range = range;
        this.shard = shard;
        this.copy = copy;
    }

    TimeRange range() {
        return range;
    }

    String shard() {
        return shard;
    }

    boolean isDirect() {
        return !shard.equals(Segment.LOCAL);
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

    /** How many rows have been taken so far. */
    long rows() {
        return rows;
    }
}
