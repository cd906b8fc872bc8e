package io.shardline.lifecycle.relocation;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.RewriteTarget;
import io.shardline.lifecycle.rewrite.SuccessorBuilder;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Plans the steps that take partitions somewhere else: a build for each, then a swap for each block.
 *
 * @param near the shards whose partitions this node takes first
 */
public record RelocationPlanner(
        Database coordinator, SuccessorBuilder builder, BlockSwapper swapper, List<String> near) {

    /** Where a partition should go, if anywhere. */
    public interface Destination {
        Optional<RewriteTarget> of(Partition partition, Block block);
    }

    private record Build(int tableId, TimeRange range, boolean fromTable, RewriteTarget target) implements StepKey {}

    private record Swap(int tableId, TimeRange block) implements StepKey {}

    /** A block that passes {@code maySwap} is also swapped if an earlier job left whole successors in it. */
    public List<JobStep> steps(
            RelocationScope scope, List<Partition> candidates, Destination destination, Predicate<Block> maySwap) {
        return steps(scope, candidates, destination, maySwap, block -> swapStep(scope, block));
    }

    /** With the caller's own step in place of each swap. */
    public List<JobStep> steps(
            RelocationScope scope,
            List<Partition> candidates,
            Destination destination,
            Predicate<Block> maySwap,
            Function<Block, JobStep> swap) {
        List<Partition> inUse = candidates.stream()
                .filter(partition -> partition.state() != Partition.State.EXPIRED)
                .toList();
        if (inUse.isEmpty()) {
            return List.of();
        }
        Map<Long, Block> blocks = blocksOf(scope.table(), inUse);
        Map<Partition, RewriteTarget> builds = new LinkedHashMap<>();
        Set<Block> swaps = new LinkedHashSet<>();
        for (Partition partition : inUse) {
            Block block = blocks.get(partition.blockId());
            if (block == null || !maySwap.test(block)) {
                continue;
            }
            Optional<RewriteTarget> target = destination.of(partition, block);
            target.filter(wanted -> !wanted.isStagedIn(partition)).ifPresent(wanted -> builds.put(partition, wanted));
            if (target.isPresent() || partition.isStaged()) {
                swaps.add(block);
            }
        }
        return Stream.concat(buildSteps(scope, builds), swaps.stream().map(swap))
                .toList();
    }

    private Map<Long, Block> blocksOf(ManagedTable table, List<Partition> partitions) {
        TimeRange span = partitions.stream()
                .map(Partition::range)
                .reduce(TimeRange::span)
                .orElseThrow();
        return coordinator.get(sql -> Block.overlapping(sql, table.id(), span)).stream()
                .collect(toMap(Block::id, block -> block));
    }

    private Stream<JobStep> buildSteps(RelocationScope scope, Map<Partition, RewriteTarget> builds) {
        List<NodeRow> nodes = builds.isEmpty() ? List.of() : coordinator.get(NodeRow::live);
        return builds.entrySet().stream()
                .sorted(Comparator.comparingInt(build -> distance(nodes, build.getKey())))
                .map(build -> buildStep(scope, build.getKey(), build.getValue()));
    }

    /** Shards near this node come first, and those near another node last. */
    private int distance(List<NodeRow> nodes, Partition partition) {
        if (partition.segment().isFile()) {
            return 1;
        }
        String shard = partition.segment().onShard();
        if (near.contains(shard)) {
            return 0;
        }
        return nodes.stream().anyMatch(node -> node.near().contains(shard)) ? 2 : 1;
    }

    private JobStep buildStep(RelocationScope scope, Partition partition, RewriteTarget target) {
        String what = scope.table().name() + " " + partition.range();
        String name = target instanceof RewriteTarget.OnShard table
                ? "copy " + what + " to " + table.shard()
                : (partition.isHot() ? "export " : "fold late rows into ") + what;
        boolean readsSource = target.readsSource();
        StepKey key = new Build(scope.table().id(), partition.range(), partition.isHot(), target);
        return new JobStep(key, name, readsSource ? JobStep.Mode.SHARED : JobStep.Mode.REPEATED, retries -> {
            if (!(target instanceof RewriteTarget.OnShard)) {
                scope.cluster().requireGateway();
            }
            if (readsSource) {
                scope.cluster().requireUp(partition.segment());
            }
            return build(scope, partition, target).map(built -> describe(name, built));
        });
    }

    /** Builds a successor now, for a step that swaps it in by itself. Empty if the partition has moved on. */
    public Optional<SuccessorBuilder.Built> build(RelocationScope scope, Partition partition, RewriteTarget target) {
        return builder.successor(
                scope.table(), scope.policy(), partition, target, scope.run().cancellation()::check);
    }

    private static String describe(String name, SuccessorBuilder.Built built) {
        return built.segment().isFile() ? "%s: %d rows, %d bytes".formatted(name, built.rows(), built.bytes()) : name;
    }

    private JobStep swapStep(RelocationScope scope, Block block) {
        String name = "swap in " + scope.table().name() + " " + block.range();
        return new JobStep(
                new Swap(scope.table().id(), block.range()),
                name,
                JobStep.Mode.REPEATED,
                retries -> swap(scope, block, retries).map(result -> name + ": " + result));
    }

    private Optional<String> swap(RelocationScope scope, Block block, int retries) {
        List<Long> staged = stagedIn(block);
        if (staged.isEmpty()) {
            return Optional.empty();
        }
        BlockSwapper.Outcome outcome;
        try {
            outcome = swapper.promote(scope.table(), block, retries);
        } catch (ShardlineException e) {
            // After a lost connection, it may have been our own commit that changed the block.
            boolean connectionLost = e instanceof DatabaseException && e.kind() == Kind.UNAVAILABLE;
            throw connectionLost || stagedIn(block).containsAll(staged)
                    ? e
                    : Kind.BUSY.error(
                            "Another job changed " + block.range() + " of "
                                    + scope.table().name(),
                            "Try again");
        }
        int swapped = outcome.swapped().size();
        scope.run().summary().count("partitions swapped", swapped);
        if (outcome.stale() > 0) {
            return Optional.of(swapped + " partitions, " + outcome.stale() + " changed and are copied again");
        }
        return swapped == 0 ? Optional.empty() : Optional.of(swapped + " partitions");
    }

    private List<Long> stagedIn(Block block) {
        return coordinator.get(sql -> Partitions.inBlock(sql, block.id())).stream()
                .filter(Partition::isStaged)
                .map(partition -> requireNonNull(partition.successor()).id())
                .toList();
    }

    /** First gives up the copies that would take a refused table's hot rows elsewhere, except those that retention needs. */
    public Plan afterWithdrawingDepartures(RelocationScope scope, Supplier<Plan> rest) {
        List<Hold> holds = coordinator.get(sql -> Hold.of(sql, scope.table().id()));
        BiPredicate<Partition, Segment> departing = (partition, successor) -> partition.isHot()
                && !successor.isLocal()
                && !(successor.isFile() && scope.partitionPlanner().isPastRetention(partition, holds));
        return afterWithdrawing(scope.table(), departing, rest);
    }

    public Plan afterWithdrawing(ManagedTable table, BiPredicate<Partition, Segment> unwanted, Supplier<Plan> rest) {
        return Plan.after("give up the unwanted copies of " + table.name(), () -> withdraw(table, unwanted), rest);
    }

    /** Gives up successors now, from within a step. The next swap of their block would otherwise put them in place. */
    public void withdraw(ManagedTable table, BiPredicate<Partition, Segment> unwanted) {
        for (Partition partition : coordinator.get(sql -> Partitions.unsettled(sql, table.id()))) {
            Segment successor = partition.successor();
            if (successor != null && unwanted.test(partition, successor)) {
                coordinator.run(sql -> Partitions.withdraw(sql, partition.id(), successor));
            }
        }
    }
}
