package io.shardline.lifecycle.rewrite;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Staging;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.ManagedTable;
import java.util.function.LongConsumer;

/**
 * One partition on its way into its successor.
 *
 * @param partition as it was read when the successor was recorded
 * @param onBytes is told of all bytes that are copied, and throws to stop the copy
 */
record Rewrite(
        ManagedTable table, TablePolicy policy, Partition partition, RewriteTarget target, LongConsumer onBytes) {
    Segment source() {
        return partition.segment();
    }

    Segment successor() {
        return requireNonNull(partition.successor());
    }

    Staging.Proof proof() {
        if (source().isFile()) {
            return Staging.Proof.LATE_ROWS;
        }
        return target.readsSource() ? Staging.Proof.WRITE_DETECTOR : Staging.Proof.GUARD;
    }
}
