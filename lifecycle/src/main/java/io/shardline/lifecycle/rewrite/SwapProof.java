package io.shardline.lifecycle.rewrite;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.DropConditions;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Staging;
import io.shardline.table.shard.Shards;
import io.shardline.table.shard.WriteDetector;

/** The evidence that a staged successor has all the rows of its partition. */
sealed interface SwapProof {
    Partition partition();

    default Segment source() {
        return partition().segment();
    }

    default Segment successor() {
        return requireNonNull(partition().successor());
    }

    /** Whether the partition, as it is now, still has the successor that this proof is about. */
    default boolean isFor(Partition now) {
        Segment current = now.successor();
        return now.id() == partition().id()
                && current != null
                && current.id() == successor().id();
    }

    /** The partition must be staged. */
    static SwapProof of(Partition partition, Shards shards) {
        Staging staging = requireNonNull(partition.staging());
        long successorId = requireNonNull(partition.successor()).id();
        return switch (staging.proof()) {
            case LATE_ROWS -> new LateRowsTaken(partition, staging.lateRows());
            case WRITE_DETECTOR ->
                new SourceUnwritten(partition, WriteDetector.forSuccessor(shards, partition.segment(), successorId));
            case GUARD -> new SourceEmpty(partition, WriteDetector.guardOf(partition.segment()));
        };
    }

    /** A file cannot change, so the successor is complete if the late rows still number {@code count}. */
    record LateRowsTaken(Partition partition, long count) implements SwapProof {}

    /** The successor of a table is complete as long as a write detector stays silent. */
    sealed interface Silence extends SwapProof {
        WriteDetector detector();

        /** The shard on which the detector is asked. */
        String shard();

        /** What the sweep must check before it drops the source. */
        DropConditions dropConditions();
    }

    /** The detector was armed on the source before its rows were copied. */
    record SourceUnwritten(Partition partition, WriteDetector detector) implements Silence {
        @Override
        public String shard() {
            return source().onShard();
        }

        @Override
        public DropConditions dropConditions() {
            return DropConditions.unwrittenSince(successor());
        }
    }

    /** The source was never read. The detector is its guard, which sees every insert that passes the coordinator. */
    record SourceEmpty(Partition partition, WriteDetector detector) implements Silence {
        @Override
        public String shard() {
            return Segment.LOCAL;
        }

        @Override
        public DropConditions dropConditions() {
            return DropConditions.EMPTY_TABLE;
        }
    }
}
