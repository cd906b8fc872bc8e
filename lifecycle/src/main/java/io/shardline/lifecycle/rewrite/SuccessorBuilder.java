package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Staging;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.ManagedTable;
import java.util.Optional;
import java.util.function.LongConsumer;

/**
 * Builds a partition's successor, a file or a table, while the partition stays in use. A {@link BlockSwapper} then puts
 * it in place if nothing was written meanwhile.
 */
public final class SuccessorBuilder {
    private final Leases leases;
    private final int workersPerShard;
    private final SuccessorRecorder recorder;
    private final ShardTableLoader tables;
    private final FileExport files;
    private final Throttle throttle;

    public SuccessorBuilder(
            Leases leases,
            int workersPerShard,
            SuccessorRecorder recorder,
            ShardTableLoader tables,
            FileExport files,
            Throttle throttle) {
        this.leases = leases;
        this.workersPerShard = workersPerShard;
        this.recorder = recorder;
        this.tables = tables;
        this.files = files;
        this.throttle = throttle;
    }

    /** A staged successor, and the number of rows that were left out of it. */
    public record Built(Segment segment, long erased) {
        /** The rows of a file. A table is not counted. */
        public long rows() {
            return segment.rows();
        }

        public long bytes() {
            return segment.bytes();
        }
    }

    /**
     * Returns nothing if the partition has moved on since it was planned.
     *
     * @param checkCancelled is called often during the copy, and throws to stop it
     */
    public Optional<Built> successor(
            ManagedTable table, TablePolicy policy, Partition planned, RewriteTarget target, Runnable checkCancelled) {
        try (Lease lease = LeaseTakenException.orElse(leaseFor(planned, target))) {
            LongConsumer onBytes = bytes -> pace(bytes, lease, checkCancelled);
            return recorder.begin(table, planned, target, lease)
                    .map(partition -> buildOrAbandon(new Rewrite(table, policy, partition, target, onBytes), lease));
        }
    }

    /** A rewrite that reads a shard counts towards that shard's limit of workers. */
    private Optional<Lease> leaseFor(Partition partition, RewriteTarget target) {
        String resource = "partition " + partition.id();
        Segment source = partition.segment();
        return source.isFile() || !target.readsSource()
                ? leases.take(resource)
                : leases.take(resource, source.onShard(), workersPerShard);
    }

    private void pace(long bytes, Lease lease, Runnable checkCancelled) {
        if (!lease.seemsHeld()) {
            throw lease.lost();
        }
        checkCancelled.run();
        throttle.acquire(bytes);
    }

    private Built buildOrAbandon(Rewrite rewrite, Lease lease) {
        try {
            return build(rewrite, lease);
        } catch (RuntimeException e) {
            throw recorder.abandon(rewrite, e);
        }
    }

    private Built build(Rewrite rewrite, Lease lease) {
        if (rewrite.proof() == Staging.Proof.WRITE_DETECTOR) {
            tables.detectWrites(rewrite);
        }
        if (rewrite.successor().isFile()) {
            PartitionFileWriter.Result result = files.run(rewrite);
            return new Built(recorder.stageFile(rewrite, result, lease), result.erased());
        }
        return new Built(recorder.stageTable(rewrite, tables.load(rewrite), lease), 0);
    }
}
