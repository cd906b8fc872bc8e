package io.shardline.lifecycle.rewrite;

import io.shardline.archiver.WrittenFile;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.Staging;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.Redaction;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Records in the catalog that a successor is being built, that it is complete, or that it was given up. */
public final class SuccessorRecorder {
    private static final Logger LOG = LoggerFactory.getLogger(SuccessorRecorder.class);

    private final Database coordinator;
    private final DurableSteps steps;
    private final SegmentRegistrar registrar;
    private final SegmentSweeper sweeper;

    public SuccessorRecorder(
            Database coordinator, DurableSteps steps, SegmentRegistrar registrar, SegmentSweeper sweeper) {
        this.coordinator = coordinator;
        this.steps = steps;
        this.registrar = registrar;
        this.sweeper = sweeper;
    }

    /** Returns the partition with its new successor, or nothing if the plan is out of date. */
    Optional<Partition> begin(ManagedTable table, Partition planned, RewriteTarget target, Lease lease) {
        return steps.transaction("mark", coordinator, sql -> {
            Optional<Partition> now = Partitions.lock(sql, planned.id())
                    .filter(found -> found.segment().id() == planned.segment().id() && found.state() == planned.state())
                    .filter(found -> !target.isStagedIn(found));
            if (now.isEmpty()) {
                return now;
            }
            requireCurrentShape(sql, table, now.get().segment(), target);
            lease.fence(sql);
            Segment successor = registrar.intend(sql, table, planned.range(), target.place(), lease);
            Partitions.setSuccessor(sql, planned.id(), successor);
            return Partitions.lock(sql, planned.id());
        });
    }

    private static void requireCurrentShape(Sql sql, ManagedTable table, Segment source, RewriteTarget target) {
        boolean readsTable = !source.isFile() && target.readsSource();
        if (!table.isCurrent(sql)
                || (readsTable && source.shapeVersion() != table.row().shapeVersion())) {
            throw table.changed();
        }
    }

    Segment stageTable(Rewrite rewrite, long lateRows, Lease lease) {
        return stage(rewrite, lateRows, lease, sql -> {
            if (!rewrite.target().readsSource()) {
                Segments.measure(sql, rewrite.successor().id(), 0, 0);
            }
        });
    }

    Segment stageFile(Rewrite rewrite, PartitionFileWriter.Result result, Lease lease) {
        long id = rewrite.successor().id();
        WrittenFile file = result.written();
        return stage(rewrite, result.lateRows(), lease, sql -> {
            Segments.measure(sql, id, file.info().rows(), file.bytes());
            Segments.describeFile(sql, id, file.crc(), file.info().toJson(), result.sourceBytes(), List.of());
        });
    }

    /** Returns the successor as the catalog now describes it. */
    private Segment stage(Rewrite rewrite, long lateRows, Lease lease, Consumer<Sql> describe) {
        Staging staging = new Staging(rewrite.proof(), lateRows);
        Instant hotUntil = rewrite.target() instanceof RewriteTarget.Table table ? table.hotUntil() : null;
        return steps.transaction("stage", coordinator, sql -> {
            lease.fence(sql);
            if (!Partitions.stage(sql, rewrite.partition().id(), rewrite.successor(), staging, hotUntil)) {
                throw lease.lost();
            }
            describe.accept(sql);
            return Segments.byId(sql, rewrite.successor().id()).orElseThrow();
        });
    }

    /** Cleans up after a failure, and returns the exception to throw for it. */
    RuntimeException abandon(Rewrite rewrite, RuntimeException failure) {
        try {
            if (coordinator.transaction(sql -> withdraw(sql, rewrite))) {
                sweeper.remove(rewrite.table(), rewrite.successor());
            }
        } catch (ShardlineException e) {
            LOG.info("Left {} to a later sweep: {}", rewrite.successor().name(), Redaction.messageOf(e));
        }
        // A failure that a schema change explains is worth another try.
        return coordinator.get(rewrite.table()::isCurrent)
                ? failure
                : rewrite.table().changed();
    }

    /** A commit that seemed to fail may have gone through, so this asks the catalog whether the successor was never used. */
    private static boolean withdraw(Sql transaction, Rewrite rewrite) {
        Partitions.lock(transaction, rewrite.partition().id())
                .filter(now -> !now.isStaged())
                .ifPresent(now -> Partitions.withdraw(transaction, now.id(), rewrite.successor()));
        return Segments.byId(transaction, rewrite.successor().id())
                .filter(Segment::everUsed)
                .isEmpty();
    }
}
