package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.SegmentPlace;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What a partition is rewritten into. */
public sealed interface RewriteTarget {
    default SegmentPlace place() {
        return this instanceof OnShard table ? new SegmentPlace.OnShard(table.shard()) : SegmentPlace.STORE;
    }

    default boolean readsSource() {
        return !(this instanceof EmptyTable);
    }

    /** Whether the partition already has such a successor, waiting for its swap. */
    boolean isStagedIn(Partition partition);

    /** A Parquet file with all the partition's rows, late ones included. */
    record File() implements RewriteTarget {
        @Override
        public boolean isStagedIn(Partition partition) {
            Segment successor = partition.successor();
            return partition.isStaged() && successor != null && successor.isFile();
        }
    }

    /** A Parquet file without the rows that match {@code where}, an SQL condition. */
    record ErasedFile(String where) implements RewriteTarget {
        /** The catalog does not record what a staged file leaves out, so the file is always written anew. */
        @Override
        public boolean isStagedIn(Partition partition) {
            return false;
        }
    }

    /** A PostgreSQL table on a shard. */
    sealed interface OnShard extends RewriteTarget {
        String shard();

        @Override
        default boolean isStagedIn(Partition partition) {
            Segment successor = partition.successor();
            return partition.isStaged() && successor != null && successor.isOn(shard());
        }
    }

    /** A table with all the partition's rows. It is not archived before {@code hotUntil}, if that is given. */
    record Table(String shard, @Nullable Instant hotUntil) implements OnShard {}

    /** A table into which nothing is copied, because the source is unreachable and its guard has seen no write. */
    record EmptyTable(String shard) implements OnShard {}
}
