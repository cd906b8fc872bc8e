package io.shardline.lifecycle.rewrite;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.shard.WriteDetector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts the whole successors of a block's partitions in place, in one transaction. It needs no lease: all that it acts on
 * is read and checked inside that transaction, so a node that stalled finds nothing left to do.
 */
public record BlockSwapper(Site site) {
    /** In a segment's watches: the table was replaced unread, as empty, and must still be. */
    static final long MUST_BE_EMPTY = 0;

    /** What shows that a successor has all of its partition's rows. */
    private record Proof(
            Partition partition,
            Segment successor,
            String shard,
            @Nullable WriteDetector watch) {
        long lateRows() {
            return requireNonNull(partition.successorLate());
        }

        boolean isByGuard() {
            return WriteDetector.guardOf(partition.segment()).equals(watch);
        }

        boolean isFor(Partition now) {
            return now.id() == partition.id()
                    && now.successor() != null
                    && now.successor().id() == successor.id();
        }
    }

    /** {@code stale} counts the partitions that were written to meanwhile, and so lost their successor. */
    public record Outcome(List<Partition> swapped, long stale) {}

    /** {@code starved} counts the tries that have failed for want of the lock. */
    public Outcome promote(ManagedTable table, Block block, int starved) {
        return promote(table, block, starved, (sql, partition) -> {});
    }

    /** {@code then} changes the catalog further for each swapped partition, before the block's children follow it. */
    public Outcome promote(ManagedTable table, Block block, int starved, BiConsumer<Sql, Partition> then) {
        List<Partition> partitions = site.coordinator().get(sql -> Partitions.inBlock(sql, block.id()));
        List<Proof> sound = partitions.stream()
                .filter(Partition::isStaged)
                .map(partition -> prove(table, partition))
                .flatMap(Optional::stream)
                .toList();
        // Slices of one table leave it together.
        List<Proof> ready = sound.stream()
                .filter(proof -> count(partitions.stream(), proof)
                        == count(sound.stream().map(Proof::partition), proof))
                .toList();
        Outcome outcome = new Outcome(
                ready.stream().map(Proof::partition).toList(),
                partitions.stream().filter(Partition::isStaged).count() - sound.size());
        if (ready.isEmpty()) {
            return outcome;
        }
        OldSnapshots snapshots = new OldSnapshots(site, table);
        boolean mayMislead = ready.stream()
                .filter(proof -> !proof.isByGuard())
                .map(Proof::partition)
                .anyMatch(snapshots::mayDiffer);
        ready.stream()
                .map(Proof::successor)
                .filter(Segment::isFile)
                .findFirst()
                .ifPresent(new GatewayProbe(site)::read);
        change(
                table,
                block,
                starved,
                sql -> {
                    List<Partition> now = Partitions.lockBlock(sql, block.id());
                    if (!ready.stream().allMatch(proof -> now.stream().anyMatch(proof::isFor))) {
                        throw Kind.BUSY.error(
                                "Another node changed " + block.range() + " of " + table.name(), "Try again");
                    }
                    ready.forEach(proof -> record(sql, table, proof));
                    ready.forEach(proof -> then.accept(sql, proof.partition()));
                },
                sql -> {
                    confirm(sql, table, ready);
                    if (mayMislead) {
                        snapshots.mark(sql, block);
                    }
                });
        return outcome;
    }

    /** An expired partition is in no block, so nobody can be using it. False if its successor is not this one. */
    public boolean promoteExpired(ManagedTable table, Partition planned, Segment successor) {
        return site.coordinator()
                .transaction(sql -> Partitions.lock(sql, planned.id())
                        .filter(now -> now.state() == Partition.State.EXPIRED
                                && now.isStaged()
                                && requireNonNull(now.successor()).id() == successor.id())
                        .map(now -> {
                            List<Proof> proof = List.of(new Proof(now, successor, Segment.LOCAL, null));
                            record(sql, table, proof.get(0));
                            confirm(sql, table, proof);
                            return true;
                        })
                        .orElse(false));
    }

    /** Changes the catalog, then locks the block for just as long as the last checks and the layout take. */
    public void change(ManagedTable table, Block block, int starved, Consumer<Sql> catalog, Consumer<Sql> underLock) {
        String relation = table.relationOf(block);
        Duration allowance = Collections.min(List.of(
                site.settings().lockTimeout().multipliedBy(1L << Math.min(starved, 20)),
                site.settings().maxLockTimeout()));
        try {
            site.faults()
                    .run(
                            "swap",
                            () -> site.coordinator().atomically(sql -> {
                                TableLocks.waitAtMost(sql, allowance);
                                table.pin(sql);
                                catalog.accept(sql);
                                BlockLayout layout = new BlockLayout(sql, table, block);
                                sql.execute("LOCK TABLE ONLY " + relation + " IN ACCESS EXCLUSIVE MODE");
                                TableLocks.stopWaiting(sql);
                                layout.apply();
                                underLock.accept(sql);
                                site.faults().reach("inside swap");
                            }));
        } catch (DatabaseException e) {
            if (e.kind() != Kind.BUSY) {
                throw e;
            }
            String holders = site.coordinator().get(sql -> TableLocks.holders(sql, relation));
            throw Kind.BUSY.error(
                    "Cannot lock " + relation + (holders.isEmpty() ? "" : ", which is held by " + holders),
                    "A later pass tries again; if readers always overlap, raise max-lock-timeout");
        }
    }

    private Optional<Proof> prove(ManagedTable table, Partition partition) {
        Segment successor = requireNonNull(partition.successor());
        Segment source = partition.segment();
        Proof proof;
        if (source.isFile()) {
            proof = new Proof(partition, successor, Segment.LOCAL, null);
        } else if (!successor.isFile() && successor.rows() == 0) {
            proof = new Proof(partition, successor, Segment.LOCAL, WriteDetector.guardOf(source));
        } else {
            proof = new Proof(
                    partition,
                    successor,
                    source.onShard(),
                    WriteDetector.forSuccessor(site.shards(), source, successor.id()));
        }
        if (successor.shapeVersion() >= table.row().shapeVersion() && holds(table, proof)) {
            return Optional.of(proof);
        }
        site.coordinator()
                .atomically(sql -> Partitions.lock(sql, partition.id())
                        .filter(proof::isFor)
                        .ifPresent(now -> Partitions.setSuccessor(sql, now.id(), null)));
        return Optional.empty();
    }

    private boolean holds(ManagedTable table, Proof proof) {
        return site.shards()
                .get(proof.shard())
                .get(sql -> proof.watch() != null
                        ? proof.watch().isSilent(sql)
                        : proof.lateRows() == sql.number("SELECT count(*) " + lateRows(table, proof)));
    }

    private void record(Sql transaction, ManagedTable table, Proof proof) {
        Segment source = proof.partition().segment();
        Partitions.promote(transaction, proof.partition().id(), proof.successor());
        if (source.isFile()) {
            Segments.retire(transaction, source.id(), site.settings().archive().deleteFilesAfter());
            if (transaction.execute("DELETE " + lateRows(table, proof)) != proof.lateRows()) {
                throw written(table);
            }
        } else {
            long watch = proof.isByGuard() ? MUST_BE_EMPTY : proof.successor().id();
            Segments.retire(transaction, source.id(), site.settings().archive().dropSourceAfter(), watch);
        }
    }

    /** With the block locked, no write through the root is under way, and none can start. */
    private void confirm(Sql transaction, ManagedTable table, List<Proof> proofs) {
        Map<String, List<WriteDetector>> watches = new HashMap<>();
        boolean sound = true;
        for (Proof proof : proofs) {
            if (proof.watch() != null) {
                watches.computeIfAbsent(proof.shard(), shard -> new ArrayList<>())
                        .add(proof.watch());
            } else {
                sound &= !transaction.test("SELECT EXISTS (SELECT " + lateRows(table, proof) + ")");
            }
        }
        for (Map.Entry<String, List<WriteDetector>> on : watches.entrySet()) {
            sound &= on.getKey().equals(Segment.LOCAL)
                    ? WriteDetector.allSilent(transaction, on.getValue())
                    : site.shards().get(on.getKey()).get(sql -> WriteDetector.allSilent(sql, on.getValue()));
        }
        if (!sound) {
            throw written(table);
        }
        proofs.stream()
                .map(Proof::partition)
                .filter(Partition::guarded)
                .forEach(partition -> WriteDetector.guardOf(partition.segment()).remove(transaction));
    }

    private static String lateRows(ManagedTable table, Proof proof) {
        return "FROM " + table.lateTable() + " WHERE "
                + table.withinRemote(proof.partition().range());
    }

    private static ShardlineException written(ManagedTable table) {
        return Kind.BUSY.error(
                "Rows of " + table.name() + " were written just before the swap", "They are copied again");
    }

    private static long count(Stream<Partition> partitions, Proof sharing) {
        return partitions
                .filter(partition -> partition.segment().id()
                        == sharing.partition().segment().id())
                .count();
    }
}
