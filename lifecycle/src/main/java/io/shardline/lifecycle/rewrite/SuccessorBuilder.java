package io.shardline.lifecycle.rewrite;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.shardline.archiver.WrittenFile;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.Redaction;
import io.shardline.support.ShardlineException;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.WriteDetector;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds a partition's successor, a file or a table, while the partition stays in use. A {@link BlockSwapper} then puts it in
 * place if nothing was written meanwhile.
 */
public record SuccessorBuilder(Site site, ArchiveReader archive, Throttle throttle, Runnable checkCancelled) {
    private static final Logger LOG = LoggerFactory.getLogger(SuccessorBuilder.class);

    /**
     * What to build.
     *
     * @param shard where a table goes; null for a file
     * @param erase rows to leave out of a rewritten file
     * @param empty copy nothing, since the source cannot be reached and its guard says that it has no rows
     */
    // TRANSITIONAL
    public record Target(
            @Nullable String shard,
            @Nullable Instant hotUntil,
            @Nullable String erase,
            boolean empty) {
        public static final Target FILE = new Target(null, null, null, false);

        public static Target table(String shard, @Nullable Instant hotUntil) {
            return new Target(shard, hotUntil, null, false);
        }

        public boolean isStagedIn(Partition partition) {
            Segment successor = partition.successor();
            return partition.isStaged()
                    && successor != null
                    && Objects.equals(successor.shard(), shard)
                    && erase == null;
        }
    }

    /** A whole successor. The size is a file's, and 0 for a table. */
    public record Built(Segment segment, long rows, long bytes, long erased) {}

    public Optional<Built> successor(ManagedTable table, TablePolicy policy, Partition planned, RewriteTarget target) {
        String shard = target instanceof RewriteTarget.OnShard on ? on.shard() : null;
        Instant hotUntil = target instanceof RewriteTarget.Table copy ? copy.hotUntil() : null;
        String erase = target instanceof RewriteTarget.ErasedFile file ? file.where() : null;
        return successor(
                table, policy, planned, new Target(shard, hotUntil, erase, target instanceof RewriteTarget.EmptyTable));
    }

    /** Empty if the partition has moved on since it was planned. */
    public Optional<Built> successor(ManagedTable table, TablePolicy policy, Partition planned, Target target) {
        Segment source = planned.segment();
        String reads = source.isFile() || target.empty() ? null : source.shard();
        try (Lease lease = LeaseTakenException.orElse(site.leases()
                .take(
                        "partition " + planned.id(),
                        reads,
                        site.settings().archive().workersPerShard()))) {
            Optional<Partition> marked = site.faults()
                    .around(
                            "mark",
                            () -> site.coordinator().transaction(sql -> mark(sql, table, planned, target, lease)));
            if (marked.isEmpty()) {
                return Optional.empty();
            }
            Segment successor = requireNonNull(marked.get().successor());
            try {
                return Optional.of(build(table, policy, marked.get(), successor, target, lease));
            } catch (RuntimeException e) {
                abandon(table, planned, successor);
                // A failure that a schema change explains is worth another try.
                throw site.coordinator().get(sql -> table.isCurrent(sql)) ? e : table.changed();
            }
        }
    }

    private Optional<Partition> mark(
            Sql transaction, ManagedTable table, Partition planned, Target target, Lease lease) {
        Optional<Partition> now = Partitions.lock(transaction, planned.id())
                .filter(partition ->
                        partition.segment().id() == planned.segment().id()
                                && partition.state() == planned.state()
                                && !target.isStagedIn(partition));
        if (now.isEmpty()) {
            return now;
        }
        Segment source = now.get().segment();
        if (!table.isCurrent(transaction)
                || (!source.isFile()
                        && !target.empty()
                        && source.shapeVersion() != table.row().shapeVersion())) {
            throw table.changed();
        }
        lease.fence(transaction);
        Partitions.setSuccessor(
                transaction,
                planned.id(),
                PartitionCreator.intend(site, transaction, table, planned.range(), target.shard(), lease));
        return Partitions.lock(transaction, planned.id());
    }

    private Built build(
            ManagedTable table,
            TablePolicy policy,
            Partition partition,
            Segment successor,
            Target target,
            Lease lease) {
        if (partition.isHot() && !target.empty()) {
            Segment source = partition.segment();
            site.faults()
                    .run(
                            "watch",
                            () -> site.locks()
                                    .change(
                                            site.shards().ready(source.onShard()),
                                            sql -> WriteDetector.forSuccessor(site.shards(), source, successor.id())
                                                    .arm(
                                                            sql,
                                                            source.name(),
                                                            row -> table.shape()
                                                                    .keyType()
                                                                    .within(
                                                                            row + "."
                                                                                    + table.shape()
                                                                                            .key()
                                                                                            .quotedIn(source),
                                                                            partition.range()))));
        }
        RowCopier rows = new RowCopier(site, archive, bytes -> {
            if (!lease.seemsHeld()) {
                throw lease.lost();
            }
            checkCancelled.run();
            throttle.pass(bytes);
        });
        if (!successor.isFile()) {
            long late = load(rows, table, partition, successor, target);
            stage(partition, successor, late, target, lease, sql -> {
                if (target.empty()) {
                    // A table that is staged with a count of 0 is one that the swap proves by the guard.
                    Segments.measure(sql, successor.id(), 0, 0);
                }
            });
            return new Built(successor, -1, 0, 0);
        }
        FileExport.Result result =
                new FileExport(site, archive, rows, table, policy, partition, successor).run(target.erase());
        WrittenFile file = result.written();
        stage(partition, successor, result.lateRows(), target, lease, sql -> {
            Segments.measure(sql, successor.id(), file.info().rows(), file.bytes());
            Segments.describeFile(
                    sql, successor.id(), file.crc(), file.info().toJson(), result.sourceBytes(), List.of());
        });
        return new Built(successor, file.info().rows(), file.bytes(), result.erased());
    }

    private long load(RowCopier rows, ManagedTable table, Partition partition, Segment successor, Target target) {
        List<Column> columns = table.shape().writable();
        String into = columns.stream()
                .map(column -> column.quotedIn(successor))
                .collect(joining(", ", successor.name() + " (", ")"));
        AtomicLong late = new AtomicLong();
        try (Sql session = site.shards().ready(successor.onShard()).connect()) {
            return site.faults()
                    .around(
                            "load",
                            () -> session.transaction(sql -> {
                                ShardTables.create(
                                        sql,
                                        table,
                                        successor,
                                        () -> late.set(
                                                target.empty() ? 0 : rows.load(sql, table, partition, columns, into)));
                                return late.get();
                            }));
        }
    }

    private void stage(
            Partition partition, Segment successor, long lateRows, Target target, Lease lease, Consumer<Sql> describe) {
        site.faults()
                .run(
                        "stage",
                        () -> site.coordinator().atomically(sql -> {
                            lease.fence(sql);
                            if (!Partitions.stage(sql, partition.id(), successor, lateRows, target.hotUntil())) {
                                throw lease.lost();
                            }
                            describe.accept(sql);
                        }));
    }

    /** The commit that seemed to fail may have gone through, so only the catalog can say what is unused. */
    private void abandon(ManagedTable table, Partition partition, Segment successor) {
        try {
            boolean neverUsed = site.coordinator().transaction(sql -> {
                Partitions.lock(sql, partition.id())
                        .filter(now -> !now.isStaged()
                                && now.successor() != null
                                && now.successor().id() == successor.id())
                        .ifPresent(now -> Partitions.setSuccessor(sql, now.id(), null));
                return Segments.byId(sql, successor.id())
                        .filter(Segment::everUsed)
                        .isEmpty();
            });
            if (neverUsed) {
                new SegmentSweeper(site, archive).remove(table, successor);
            }
        } catch (ShardlineException e) {
            LOG.info("Left {} to a later sweep: {}", successor.name(), Redaction.messageOf(e));
        }
    }
}
