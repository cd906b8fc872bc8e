package io.shardline.lifecycle.retain;

import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobDefinition;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.lifecycle.relocation.ClusterProbe;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.relocation.RelocationScope;
import io.shardline.lifecycle.relocation.SweepPlanner;
import io.shardline.lifecycle.rewrite.RewriteTarget;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Expires what is past retain. Until its files are deleted, a longer retain or a hold brings it back.
 *
 * @param deleteFilesAfter how long an expired partition keeps its file
 */
public record RetainJob(
        Database coordinator,
        TablePreparer tables,
        ClusterProbe probe,
        RelocationPlanner relocations,
        SweepPlanner sweeps,
        PartitionExpirer expirer,
        BlockRemover remover,
        Duration deleteFilesAfter)
        implements JobDefinition {
    private static final Logger LOG = LoggerFactory.getLogger(RetainJob.class);

    private record Expire(int tableId, TimeRange range) implements StepKey {}

    private record ExpireExported(long blockId) implements StepKey {}

    private record Detach(long blockId) implements StepKey {}

    private record BringBack(long partitionId) implements StepKey {}

    private record GiveUp(long partitionId) implements StepKey {}

    @Override
    public Job job() {
        return Job.RETAIN;
    }

    @Override
    public JobPlanner planner(JobContext run) {
        ClusterProbe.View cluster = probe.newView();
        return policy -> tables.evenIfRefused(policy, (table, refusals) -> {
            RelocationScope scope = new RelocationScope(run, cluster, table, policy);
            return refusals.any()
                    ? relocations.afterWithdrawingDepartures(scope, () -> plan(scope, refusals))
                    : plan(scope, refusals);
        });
    }

    private Plan plan(RelocationScope scope, UnsupportedFeatures refusals) {
        ManagedTable table = scope.table();
        PartitionPlanner planner = scope.partitionPlanner();
        List<Hold> holds = coordinator.get(sql -> Hold.of(sql, table.id()));
        List<Partition> unsettled = coordinator.get(sql -> Partitions.unsettled(sql, table.id()));
        List<JobStep> steps = new ArrayList<>();
        if (refusals.any()) {
            steps.addAll(expireHot(scope, unsettled, holds));
        }
        steps.addAll(coordinator.get(sql -> expireArchived(sql, scope, holds)));
        unsettled.stream()
                .filter(partition ->
                        partition.state() == Partition.State.EXPIRED && !planner.isPastRetention(partition, holds))
                .forEach(partition -> steps.add(bringBack(scope, partition, refusals)));
        coordinator.get(sql -> Partitions.expiredFor(sql, table.id(), deleteFilesAfter)).stream()
                .filter(partition -> planner.isPastRetention(partition, holds))
                .forEach(partition -> steps.add(giveUp(scope, partition)));
        return sweeps.appendTo(Plan.of(steps).ifIdle(() -> whyKept(table, planner, holds)), scope);
    }

    private List<JobStep> expireArchived(Sql sql, RelocationScope scope, List<Hold> holds) {
        ManagedTable table = scope.table();
        PartitionPlanner planner = scope.partitionPlanner();
        List<JobStep> steps = new ArrayList<>();
        for (Block block : Block.leavingOrBefore(sql, table.id(), planner.retainedFrom())) {
            if (block.leaving()) {
                steps.add(JobStep.once(
                        new Detach(block.id()),
                        "detach " + table.relationOf(block),
                        () -> remover.detach(table, block)));
            } else {
                planner.expire(block, Partitions.inBlock(sql, block.id()), holds)
                        .ifPresent(expiry -> steps.add(expire(scope, expiry)));
            }
        }
        return steps;
    }

    private JobStep expire(RelocationScope scope, PartitionPlanner.Expiry expiry) {
        ManagedTable table = scope.table();
        TimeRange span = expiry.partitions().stream()
                .map(Partition::range)
                .reduce(TimeRange::span)
                .orElseThrow();
        return JobStep.onceWithRetries(new Expire(table.id(), span), "expire " + table.name() + " " + span, retries -> {
            expirer.expire(table, scope.partitionPlanner(), expiry, retries);
            reportExpiry(scope, expiry.block(), expiry.partitions().size());
        });
    }

    /** The archive job leaves a refused table's hot partitions alone, so they get their file here, as they expire. */
    private List<JobStep> expireHot(RelocationScope scope, List<Partition> unsettled, List<Hold> holds) {
        PartitionPlanner planner = scope.partitionPlanner();
        // Partitions that are slices of one adopted table can only leave it together.
        Set<Long> staying = unsettled.stream()
                .filter(partition -> !partition.isHot() || !planner.isPastRetention(partition, holds))
                .map(partition -> partition.segment().id())
                .collect(toSet());
        List<Partition> leaving = unsettled.stream()
                .filter(partition -> !staying.contains(partition.segment().id()))
                .toList();
        return relocations.steps(
                scope,
                leaving,
                (partition, block) -> Optional.of(new RewriteTarget.File()),
                planner::maySwapIn,
                block -> expireExported(scope, block));
    }

    private JobStep expireExported(RelocationScope scope, Block block) {
        String name = "expire the hot partitions of " + scope.table().name() + " " + block.range();
        return new JobStep(new ExpireExported(block.id()), name, JobStep.Mode.REPEATED, retries -> {
            int expired = expirer.expireExported(scope.table(), scope.partitionPlanner(), block, retries);
            if (expired == 0) {
                return Optional.empty();
            }
            reportExpiry(scope, block, expired);
            return Optional.of(name);
        });
    }

    private void reportExpiry(RelocationScope scope, Block block, int partitions) {
        scope.run().summary().count("partitions expired", partitions);
        LOG.warn(
                "Rows have left {}: {}. For {} hours, a longer retain or a hold brings them back",
                scope.table().name(),
                block.range(),
                deleteFilesAfter.toHours());
    }

    private JobStep bringBack(RelocationScope scope, Partition partition, UnsupportedFeatures refusals) {
        String name = "bring back " + scope.table().name() + " " + partition.range();
        return JobStep.onceWithRetries(new BringBack(partition.id()), name, retries -> {
            if (refusals.forbidForeignPartitions()) {
                reviveAsLocalTable(scope, partition, retries);
            } else {
                expirer.revive(scope.table(), scope.partitionPlanner(), partition, retries);
            }
        });
    }

    private void reviveAsLocalTable(RelocationScope scope, Partition partition, int retries) {
        // A table from an earlier try may lack what has changed since.
        relocations.withdraw(scope.table(), (other, successor) -> other.id() == partition.id() && other.isStaged());
        relocations.build(scope, partition, new RewriteTarget.Table(Segment.LOCAL, null));
        expirer.reviveAsTable(scope.table(), scope.partitionPlanner(), partition, retries);
    }

    private JobStep giveUp(RelocationScope scope, Partition partition) {
        return JobStep.once(
                new GiveUp(partition.id()),
                "give up " + scope.table().name() + " " + partition.range(),
                () -> expirer.forget(scope.table(), scope.partitionPlanner(), partition));
    }

    /** Says what keeps partitions that are past retain in the table. */
    private Optional<String> whyKept(ManagedTable table, PartitionPlanner planner, List<Hold> holds) {
        TimeRange past = new TimeRange(TimeRange.ALL.start(), planner.retainedFrom());
        List<Partition> kept = coordinator.get(sql -> Partitions.overlapping(sql, table.id(), past)).stream()
                .filter(partition -> partition.state() != Partition.State.EXPIRED
                        && partition.range().endedBy(past.end()))
                .toList();
        if (kept.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(NothingDue.sentence(
                job(),
                table,
                kept,
                partition -> planner.isPastRetention(partition, holds) ? "not archived yet" : "on hold"));
    }
}
