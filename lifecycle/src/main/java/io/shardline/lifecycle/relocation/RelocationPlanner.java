package io.shardline.lifecycle.relocation;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.rewrite.BlockSwapper;
import io.shardline.lifecycle.rewrite.SegmentSweeper;
import io.shardline.lifecycle.rewrite.SuccessorBuilder.Target;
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
import java.util.stream.Stream;

/** The tasks that take partitions somewhere else: a build for each, then a swap for each block. */
public record RelocationPlanner(Pass pass, ManagedTable table, TablePolicy policy) {
    /** Where a partition should go, if anywhere. */
    public interface Destination {
        Optional<Target> of(Partition partition, Block block);
    }

    /** {@code maySwap} also admits the blocks in which an earlier job left whole successors. */
    public List<JobStep> tasks(List<Partition> candidates, Destination destination, Predicate<Block> maySwap) {
        return tasks(candidates, destination, maySwap, this::swap);
    }

    public List<JobStep> tasks(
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
        TimeRange span =
                inUse.stream().map(Partition::range).reduce(TimeRange::span).orElseThrow();
        Map<Long, Block> blocks =
                pass.site().coordinator().get(sql -> Block.overlapping(sql, table.id(), span)).stream()
                        .collect(toMap(Block::id, block -> block));
        Map<Partition, Target> builds = new LinkedHashMap<>();
        Set<Block> swaps = new LinkedHashSet<>();
        for (Partition partition : inUse) {
            Block block = blocks.get(partition.blockId());
            if (block != null && maySwap.test(block)) {
                Optional<Target> target = destination.of(partition, block);
                target.filter(wanted -> !wanted.isStagedIn(partition))
                        .ifPresent(wanted -> builds.put(partition, wanted));
                if (target.isPresent() || partition.isStaged()) {
                    swaps.add(block);
                }
            }
        }
        List<NodeRow> nodes =
                builds.isEmpty() ? List.of() : pass.site().coordinator().get(NodeRow::live);
        return Stream.concat(
                        builds.entrySet().stream()
                                .sorted(Comparator.comparingInt(build -> distance(nodes, build.getKey())))
                                .map(build -> build(build.getKey(), build.getValue())),
                        swaps.stream().map(swap))
                .toList();
    }

    /** Shards near this node come first, and those near another node last. */
    private int distance(List<NodeRow> nodes, Partition partition) {
        String shard = partition.segment().shard();
        if (shard != null && pass.site().settings().node().near().contains(shard)) {
            return 0;
        }
        return shard != null && nodes.stream().anyMatch(node -> node.near().contains(shard)) ? 2 : 1;
    }

    private JobStep build(Partition partition, Target target) {
        String what = "%s %s".formatted(table.name(), partition.range());
        String name = target.shard() != null
                ? "copy " + what + " to " + target.shard()
                : (partition.isHot() ? "export " : "fold late rows into ") + what;
        return new JobStep(name, true, !target.empty(), retries -> {
            if (target.shard() == null) {
                pass.requireGateway();
            }
            if (!target.empty()) {
                pass.requireUp(partition.segment());
            }
            return pass.build()
                    .successor(table, policy, partition, target)
                    .map(built -> built.segment().isFile()
                            ? "%s: %d rows, %d bytes".formatted(name, built.rows(), built.bytes())
                            : name)
                    .orElse(null);
        });
    }

    private JobStep swap(Block block) {
        String name = "swap in " + table.name() + " " + block.range();
        return new JobStep(name, true, false, retries -> {
            List<Long> staged = stagedIn(block);
            if (staged.isEmpty()) {
                return null;
            }
            BlockSwapper.Outcome outcome;
            try {
                outcome = new BlockSwapper(pass.site()).promote(table, block, retries);
            } catch (ShardlineException e) {
                throw stagedIn(block).containsAll(staged)
                        ? e
                        : Kind.BUSY.error("Another job changed " + block.range() + " of " + table.name(), "Try again");
            }
            pass.count("partitions swapped", outcome.swapped().size());
            return outcome.swapped().isEmpty() && outcome.stale() == 0
                    ? null
                    : name + ": " + outcome.swapped().size() + " partitions"
                            + (outcome.stale() == 0 ? "" : ", " + outcome.stale() + " changed and are copied again");
        });
    }

    private List<Long> stagedIn(Block block) {
        return pass.site().coordinator().get(sql -> Partitions.inBlock(sql, block.id())).stream()
                .filter(Partition::isStaged)
                .map(partition -> requireNonNull(partition.successor()).id())
                .toList();
    }

    /** Gives up the copies that would take a refused table's hot rows elsewhere, except those that retention needs. */
    public void withdrawDepartures() {
        List<Hold> holds = pass.site().coordinator().get(sql -> Hold.of(sql, table.id()));
        withdraw((partition, successor) -> partition.isHot()
                && !successor.isLocal()
                && !(successor.isFile() && pass.planner(policy).isPastRetention(partition, holds)));
    }

    /** Gives up unwanted successors, which the next swap of their block would otherwise put in place. */
    public void withdraw(BiPredicate<Partition, Segment> unwanted) {
        if (pass.isDryRun()) {
            return;
        }
        pass.site().coordinator().run(sql -> {
            for (Partition partition : Partitions.unsettled(sql, table.id())) {
                Segment successor = partition.successor();
                if (successor != null && unwanted.test(partition, successor)) {
                    Partitions.withdraw(sql, partition.id(), successor);
                }
            }
        });
    }

    /** Removes what was replaced or abandoned. */
    public List<JobStep> sweeps(boolean early) {
        Site site = pass.site();
        if (!pass.isDryRun()) {
            site.coordinator().run(sql -> Partitions.dropAbandonedSuccessors(sql, table.id()));
        }
        return site.coordinator().get(sql -> Segments.unused(sql, table.id(), early)).stream()
                .map(segment -> JobStep.once(
                        segment.isFile()
                                ? "delete " + segment.name()
                                : "drop " + segment.name() + " on " + segment.shard(),
                        () -> {
                            pass.requireUp(segment);
                            new SegmentSweeper(site, pass.archive()).remove(table, segment);
                        }))
                .toList();
    }
}
