package io.shardline.lifecycle.rewrite;

import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Rewrites;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.shard.WriteDetector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Puts staged rewrites of a block's partitions in place, in one transaction. It needs no lease: all that it acts on is
 * read and checked inside that transaction, so a node that stalled finds nothing left to do.
 */
public final class BlockSwapper {
    /** Each table that comes or goes lengthens the pause, so a swap takes no further rewrite once it has this many. */
    private static final int TABLES_PER_SWAP = 64;

    private final Database coordinator;
    private final BlockChanger blocks;
    private final SwapProofs proofs;
    private final OldSnapshots oldSnapshots;
    private final GatewayProbe gateway;
    private final ArchiveSettings settings;

    public BlockSwapper(
            Database coordinator,
            BlockChanger blocks,
            SwapProofs proofs,
            OldSnapshots oldSnapshots,
            GatewayProbe gateway,
            ArchiveSettings settings) {
        this.coordinator = coordinator;
        this.blocks = blocks;
        this.proofs = proofs;
        this.oldSnapshots = oldSnapshots;
        this.gateway = gateway;
        this.settings = settings;
    }

    /** {@code stale} has the partitions of the rewrites that were given up, because rows were written meanwhile. */
    public record Outcome(List<Partition> swapped, List<Partition> stale) {}

    /**
     * Swaps in the wanted rewrites, and leaves those of other jobs alone.
     *
     * @param starved counts the tries that have failed for want of the lock
     */
    public Outcome promote(ManagedTable table, Block block, int starved, Predicate<StagedRewrite> wanted) {
        return promote(table, block, starved, wanted, (sql, rewrite) -> {});
    }

    /** {@code then} changes the catalog further for each swapped rewrite, before the block's children follow it. */
    public Outcome promote(
            ManagedTable table,
            Block block,
            int starved,
            Predicate<StagedRewrite> wanted,
            BiConsumer<Sql, StagedRewrite> then) {
        List<Partition> partitions = coordinator.get(sql -> Partitions.inBlock(sql, block.id()));
        List<StagedRewrite> sound = new ArrayList<>();
        List<Partition> stale = new ArrayList<>();
        for (StagedRewrite rewrite :
                StagedRewrite.among(partitions).stream().filter(wanted).toList()) {
            if (proofs.hold(table, rewrite)) {
                sound.add(rewrite);
            } else {
                coordinator.run(sql -> Rewrites.withdraw(sql, rewrite.id()));
                stale.addAll(rewrite.partitions());
            }
        }
        List<StagedRewrite> ready = firstFew(withAllTheirSlices(sound, partitions), partitions);
        if (!ready.isEmpty()) {
            swap(table, block, starved, ready, then);
        }
        return new Outcome(partitionsOf(ready), stale);
    }

    /**
     * Swaps within the caller's transaction and without a table lock, which is for partitions that no statement can reach
     * because they have expired. Fails as BUSY unless they are still expired, and staged in this rewrite.
     */
    public void promoteExpired(Sql transaction, ManagedTable table, TimeRange range, long rewriteId) {
        StagedRewrite rewrite = StagedRewrite.among(Partitions.lock(transaction, table.id(), range)).stream()
                .filter(staged ->
                        staged.id() == rewriteId && staged.partitions().get(0).state() == Partition.State.EXPIRED)
                .findFirst()
                .orElseThrow(() -> changed(table, range));
        recordSwap(transaction, table, rewrite);
        proofs.confirm(transaction, table, List.of(rewrite));
    }

    /** Several rewrites may take slices of one adopted table, and they can only leave it together. */
    private static List<StagedRewrite> withAllTheirSlices(List<StagedRewrite> rewrites, List<Partition> inBlock) {
        Set<Long> leaving = partitionsOf(rewrites).stream().map(Partition::id).collect(toSet());
        Set<Long> stillNeeded = inBlock.stream()
                .filter(partition -> !leaving.contains(partition.id()))
                .map(partition -> partition.segment().id())
                .collect(toSet());
        List<StagedRewrite> free = rewrites.stream()
                .filter(rewrite -> rewrite.sources().stream().noneMatch(source -> stillNeeded.contains(source.id())))
                .toList();
        return free.size() == rewrites.size() ? free : withAllTheirSlices(free, inBlock);
    }

    private static List<StagedRewrite> firstFew(List<StagedRewrite> ready, List<Partition> inBlock) {
        int count = 0;
        for (long tables = 0; count < ready.size() && tables < TABLES_PER_SWAP; count++) {
            StagedRewrite next = ready.get(count);
            tables += Stream.concat(next.sources().stream(), next.successors().stream())
                    .filter(segment -> !segment.isFile())
                    .count();
        }
        List<StagedRewrite> few = withAllTheirSlices(ready.subList(0, count), inBlock);
        return few.isEmpty() ? ready : few;
    }

    private void swap(
            ManagedTable table,
            Block block,
            int starved,
            List<StagedRewrite> rewrites,
            BiConsumer<Sql, StagedRewrite> then) {
        boolean misleadsOldSnapshots = oldSnapshots.mayDiffer(table, rewrites);
        rewrites.stream()
                .flatMap(rewrite -> rewrite.successors().stream())
                .filter(Segment::isFile)
                .findFirst()
                .ifPresent(file -> gateway.read(file, rewrites.get(0).row().runId()));
        Consumer<Sql> catalog = sql -> {
            lockUnchanged(sql, table, block, rewrites);
            rewrites.forEach(rewrite -> recordSwap(sql, table, rewrite));
            rewrites.forEach(rewrite -> then.accept(sql, rewrite));
        };
        blocks.change(table, block, starved, catalog, sql -> {
            proofs.confirm(sql, table, rewrites);
            partitionsOf(rewrites).stream()
                    .filter(Partition::guarded)
                    .forEach(partition ->
                            WriteDetector.guardOf(partition.segment()).remove(sql));
            if (misleadsOldSnapshots) {
                oldSnapshots.mark(sql, table, block);
            }
        });
    }

    /** A rewrite is withdrawn for all its partitions at once, so one that is still there is whole. */
    private static void lockUnchanged(Sql transaction, ManagedTable table, Block block, List<StagedRewrite> rewrites) {
        Set<Long> now = StagedRewrite.among(Partitions.lockBlock(transaction, block.id())).stream()
                .map(StagedRewrite::id)
                .collect(toSet());
        if (!rewrites.stream().map(StagedRewrite::id).allMatch(now::contains)) {
            throw changed(table, block.range());
        }
    }

    private void recordSwap(Sql transaction, ManagedTable table, StagedRewrite rewrite) {
        Rewrites.promote(transaction, rewrite.id());
        Duration grace = rewrite.partitions().get(0).isHot() ? settings.dropSourceAfter() : settings.deleteFilesAfter();
        Segments.retire(transaction, rewrite.sources(), grace, SwapProofs.dropConditions(rewrite));
        proofs.takeLateRows(transaction, table, rewrite);
    }

    private static List<Partition> partitionsOf(List<StagedRewrite> rewrites) {
        return rewrites.stream()
                .flatMap(rewrite -> rewrite.partitions().stream())
                .toList();
    }

    private static ShardlineException changed(ManagedTable table, TimeRange range) {
        return Kind.BUSY.error("Another node changed " + range + " of " + table.name(), "Try again");
    }
}
