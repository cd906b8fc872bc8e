package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.DropConditions;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.archive.ArchivedFile;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.Shards;
import io.shardline.table.shard.WriteDetector;
import java.util.List;

/** Removes segments that no partition uses: replaced ones, and the leftovers of failed work. */
public final class SegmentSweeper {
    private final Database coordinator;
    private final Shards shards;
    private final ArchiveStore store;
    private final ArchiveReader archive;
    private final CoordinatorIdentity identity;
    private final TableLocks locks;
    private final DurableSteps steps;

    public SegmentSweeper(
            Database coordinator,
            Shards shards,
            ArchiveStore store,
            ArchiveReader archive,
            CoordinatorIdentity identity,
            TableLocks locks,
            DurableSteps steps) {
        this.coordinator = coordinator;
        this.shards = shards;
        this.store = store;
        this.archive = archive;
        this.identity = identity;
        this.locks = locks;
        this.steps = steps;
    }

    /** A segment that is unused never comes into use again, so this is safe however long ago the caller looked. */
    public void remove(ManagedTable table, Segment segment) {
        if (segment.isFile()) {
            // An empty mount point would report the file as deleted.
            identity.require();
        }
        if (!coordinator.get(sql -> condemn(sql, segment))) {
            return;
        }
        List<Partition> partitions = coordinator.get(sql -> Partitions.overlapping(sql, table.id(), segment.range()));
        if (segment.everUsed()) {
            partitions.forEach(this::requireIntact);
        } else {
            partitions.stream()
                    .filter(Partition::isHot)
                    .forEach(partition -> removeDetector(partition.segment(), segment));
        }
        if (segment.isFile()) {
            steps.run("delete file", () -> store.delete(segment.name()));
        } else {
            steps.change("drop table", shards.get(segment.onShard()), sql -> drop(sql, segment));
        }
        steps.run("forget segment", () -> coordinator.run(sql -> Segments.forget(sql, segment.id())));
    }

    /** Both checks use one session, because a copy of the coordinator may call a segment unused that the original uses. */
    private static boolean condemn(Sql session, Segment segment) {
        CoordinatorIdentity.requireSameDatabase(session);
        return Segments.condemn(session, segment.id());
    }

    private void removeDetector(Segment source, Segment abandoned) {
        locks.change(shards.get(source.onShard()), WriteDetector.forSuccessor(shards, source, abandoned.id())::remove);
    }

    /** A replaced segment is removed only while its replacement is intact. */
    private void requireIntact(Partition partition) {
        try {
            requireIntact(partition.segment());
        } catch (ShardlineException e) {
            if (coordinator.get(sql -> Partitions.hasMovedOn(sql, partition))) {
                throw Kind.BUSY.error(
                        "Another job has just replaced " + partition.segment().name(), "Try again");
            }
            throw e;
        }
    }

    private void requireIntact(Segment replacement) {
        if (replacement.isFile()) {
            List<ArchivedFile> files = coordinator.get(sql -> archive.describe(sql, List.of(replacement.id())));
            archive.reopen(files.get(0)).close();
        } else if (!shards.get(replacement.onShard()).get(sql -> ShardTables.exists(sql, replacement.name()))) {
            throw Kind.DAMAGED.error(
                    "The table " + replacement.name() + " is missing on shard " + replacement.onShard(),
                    "What it replaced was kept");
        }
    }

    private void drop(Sql transaction, Segment segment) {
        // Another node may be sweeping too.
        transaction.execute("SELECT pg_advisory_xact_lock(hashtext(?))", segment.name());
        // The wait for that lock refreshes no cache, so to_regclass alone could still find a table that has just gone.
        if (!transaction.test("SELECT true FROM pg_class WHERE oid = to_regclass(?)", segment.name())) {
            return;
        }
        TableLocks.displaceVacuum(transaction, segment.name());
        transaction.execute("LOCK TABLE " + segment.name() + " IN ACCESS EXCLUSIVE MODE");
        if (wasWrittenTo(transaction, segment)) {
            throw Kind.DAMAGED.error(
                    "The table %s on shard %s was written to directly after it was replaced, so it was kept"
                            .formatted(segment.name(), segment.onShard()),
                    "Insert what is new in it through the root, then drop it");
        }
        List<WriteDetector> detectors =
                WriteDetector.on(transaction, shards.schemaOn(segment.onShard()), segment.name());
        transaction.execute("DROP TABLE " + segment.name());
        detectors.forEach(detector -> detector.remove(transaction));
    }

    private boolean wasWrittenTo(Sql transaction, Segment segment) {
        DropConditions conditions = segment.dropConditions();
        if (conditions.mustBeEmpty() && transaction.test("SELECT EXISTS (SELECT FROM " + segment.name() + ")")) {
            return true;
        }
        return !conditions.silentDetectors().stream()
                .allMatch(successorId ->
                        WriteDetector.forSuccessor(shards, segment, successorId).isSilent(transaction));
    }
}
