package io.shardline.lifecycle.rewrite;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.shard.Shards;
import io.shardline.table.shard.WriteDetector;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * Puts the staged successors of a block's partitions in place, in one transaction. It needs no lease: all that it acts on
 * is read and checked inside that transaction, so a node that stalled finds nothing left to do.
 */
public final class BlockSwapper {
    private final Database coordinator;
    private final Shards shards;
    private final BlockChanger blocks;
    private final OldSnapshots oldSnapshots;
    private final GatewayProbe gateway;
    private final ArchiveSettings settings;

    public BlockSwapper(
            Database coordinator,
            Shards shards,
            BlockChanger blocks,
            OldSnapshots oldSnapshots,
            GatewayProbe gateway,
            ArchiveSettings settings) {
        this.coordinator = coordinator;
        this.shards = shards;
        this.blocks = blocks;
        this.oldSnapshots = oldSnapshots;
        this.gateway = gateway;
        this.settings = settings;
    }

    /** {@code stale} counts the partitions that were written to meanwhile, and so lost their successor. */
    public record Outcome(List<Partition> swapped, long stale) {}

    /** {@code starved} counts the tries that have failed for want of the lock. */
    public Outcome promote(ManagedTable table, Block block, int starved) {
        return promote(table, block, starved, (sql, partition) -> {});
    }

    /** {@code then} changes the catalog further for each swapped partition, before the block's children follow it. */
    public Outcome promote(ManagedTable table, Block block, int starved, BiConsumer<Sql, Partition> then) {
        List<Partition> partitions = coordinator.get(sql -> Partitions.inBlock(sql, block.id()));
        List<Partition> staged = partitions.stream().filter(Partition::isStaged).toList();
        List<SwapProof> sound = staged.stream()
                .flatMap(partition -> proveOrWithdraw(table, partition).stream())
                .toList();
        List<SwapProof> ready = withAllTheirSlices(sound, partitions);
        if (!ready.isEmpty()) {
            swap(table, block, starved, ready, then);
        }
        return new Outcome(ready.stream().map(SwapProof::partition).toList(), staged.size() - sound.size());
    }

    /**
     * Swaps without a table lock, because an expired partition is in no block and so nobody can be using it. Returns
     * false if the partition's staged successor is not this one.
     */
    public boolean promoteExpired(ManagedTable table, Partition planned, Segment successor) {
        return coordinator.transaction(sql -> {
            Optional<SwapProof> proof = Partitions.lock(sql, planned.id())
                    .filter(now -> now.state() == Partition.State.EXPIRED && now.isStaged())
                    .map(now -> SwapProof.of(now, shards))
                    .filter(found -> found.successor().id() == successor.id());
            if (proof.isEmpty()) {
                return false;
            }
            recordSwap(sql, table, proof.get());
            confirm(sql, table, List.of(proof.get()));
            return true;
        });
    }

    /** The first check, without locks. A successor that is out of date is withdrawn, to be built again. */
    private Optional<SwapProof> proveOrWithdraw(ManagedTable table, Partition partition) {
        SwapProof proof = SwapProof.of(partition, shards);
        if (proof.successor().shapeVersion() >= table.row().shapeVersion() && holds(table, proof)) {
            return Optional.of(proof);
        }
        coordinator.run(sql -> Partitions.withdraw(sql, partition.id(), proof.successor()));
        return Optional.empty();
    }

    private boolean holds(ManagedTable table, SwapProof proof) {
        if (proof instanceof SwapProof.Silence silence) {
            return shards.get(silence.shard()).get(silence.detector()::isSilent);
        }
        return tookAllLateRows(proof, coordinator.get(sql -> LateRows.count(sql, table, proof.partition())));
    }

    private static boolean tookAllLateRows(SwapProof proof, long present) {
        return proof instanceof SwapProof.LateRowsTaken taken && taken.count() == present;
    }

    /** Several partitions may be slices of one adopted table, and they can only leave it together. */
    private static List<SwapProof> withAllTheirSlices(List<SwapProof> sound, List<Partition> partitions) {
        List<Long> proved = sound.stream().map(proof -> proof.partition().id()).toList();
        List<Long> stillNeeded = partitions.stream()
                .filter(partition -> !proved.contains(partition.id()))
                .map(partition -> partition.segment().id())
                .toList();
        return sound.stream()
                .filter(proof -> !stillNeeded.contains(proof.source().id()))
                .toList();
    }

    private void swap(
            ManagedTable table, Block block, int starved, List<SwapProof> proofs, BiConsumer<Sql, Partition> then) {
        boolean misleadsOldSnapshots = proofs.stream().anyMatch(proof -> oldSnapshots.mayDiffer(table, proof));
        proofs.stream()
                .map(SwapProof::successor)
                .filter(Segment::isFile)
                .findFirst()
                .ifPresent(gateway::read);
        Consumer<Sql> catalog = sql -> {
            lockUnchanged(sql, table, block, proofs);
            proofs.forEach(proof -> recordSwap(sql, table, proof));
            proofs.forEach(proof -> then.accept(sql, proof.partition()));
        };
        blocks.change(table, block, starved, catalog, sql -> {
            confirm(sql, table, proofs);
            if (misleadsOldSnapshots) {
                oldSnapshots.mark(sql, table, block);
            }
        });
    }

    private static void lockUnchanged(Sql transaction, ManagedTable table, Block block, List<SwapProof> proofs) {
        List<Partition> now = Partitions.lockBlock(transaction, block.id());
        if (!proofs.stream().allMatch(proof -> now.stream().anyMatch(proof::isFor))) {
            throw Kind.BUSY.error("Another node changed " + block.range() + " of " + table.name(), "Try again");
        }
    }

    private void recordSwap(Sql transaction, ManagedTable table, SwapProof proof) {
        Partitions.promote(transaction, proof.partition().id(), proof.successor());
        if (proof instanceof SwapProof.Silence silence) {
            Segments.retire(transaction, proof.source().id(), settings.dropSourceAfter(), silence.dropConditions());
            return;
        }
        Segments.retire(transaction, proof.source().id(), settings.deleteFilesAfter());
        if (!tookAllLateRows(proof, LateRows.delete(transaction, table, proof.partition()))) {
            throw writtenMeanwhile(table);
        }
    }

    /** The last check. With the block locked, no write through the root is under way, and none can start. */
    private void confirm(Sql transaction, ManagedTable table, List<SwapProof> proofs) {
        Map<String, List<WriteDetector>> detectors = new HashMap<>();
        for (SwapProof proof : proofs) {
            if (proof instanceof SwapProof.Silence silence) {
                detectors
                        .computeIfAbsent(silence.shard(), shard -> new ArrayList<>())
                        .add(silence.detector());
            } else if (LateRows.exist(transaction, table, proof.partition())) {
                throw writtenMeanwhile(table);
            }
        }
        if (!detectors.entrySet().stream().allMatch(on -> areSilent(transaction, on.getKey(), on.getValue()))) {
            throw writtenMeanwhile(table);
        }
        proofs.stream()
                .filter(proof -> proof.partition().guarded())
                .forEach(proof -> WriteDetector.guardOf(proof.source()).remove(transaction));
    }

    private boolean areSilent(Sql onCoordinator, String shard, List<WriteDetector> detectors) {
        return shard.equals(Segment.LOCAL)
                ? WriteDetector.allSilent(onCoordinator, detectors)
                : shards.get(shard).get(sql -> WriteDetector.allSilent(sql, detectors));
    }

    private static ShardlineException writtenMeanwhile(ManagedTable table) {
        return Kind.BUSY.error(
                "Rows of " + table.name() + " were written just before the swap", "They are copied again");
    }
}
