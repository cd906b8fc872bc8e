package io.shardline.lifecycle.retain;

import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Block;
import io.shardline.catalog.Hold;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.SuccessorBuilder.Target;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Expires what is past retain. Until its files are deleted, a longer retain or a hold brings it back by itself. */
public final class RetainPlanner implements JobPlanner {
    private static final Logger LOG = LoggerFactory.getLogger(RetainPlanner.class);

    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        return pass.tableEvenIfRefused(policy)
                .map(table -> tasks(pass, policy, table))
                .orElse(List.of());
    }

    private static List<JobStep> tasks(Pass pass, TablePolicy policy, ManagedTable table) {
        PartitionPlanner planner = pass.planner(policy);
        UnsupportedFeatures refusals = pass.refusals(table);
        RelocationPlanner relocations = new RelocationPlanner(pass, table, policy);
        List<Hold> holds = pass.site().coordinator().get(sql -> Hold.of(sql, table.id()));
        List<Partition> unsettled = pass.site().coordinator().get(sql -> Partitions.unsettled(sql, table.id()));
        List<JobStep> tasks = new ArrayList<>();
        if (refusals.any()) {
            tasks.addAll(expireHot(relocations, unsettled, holds));
        }
        tasks.addAll(pass.site().coordinator().get(sql -> expireArchived(sql, pass, planner, table, holds)));
        unsettled.stream()
                .filter(partition ->
                        partition.state() == Partition.State.EXPIRED && !planner.isPastRetention(partition, holds))
                .forEach(partition -> tasks.add(bringBack(relocations, partition, refusals.forbidForeignPartitions())));
        Duration grace = pass.site().settings().archive().deleteFilesAfter();
        pass.site().coordinator().get(sql -> Partitions.expiredFor(sql, table.id(), grace)).stream()
                .filter(partition -> planner.isPastRetention(partition, holds))
                .forEach(partition -> tasks.add(JobStep.once(
                        "give up " + table.name() + " " + partition.range(),
                        () -> new PartitionExpirer(pass.site()).forget(table, planner, partition))));
        explainIfIdle(new NothingDue(pass, table), planner, holds, tasks);
        tasks.addAll(relocations.sweeps(false));
        return tasks;
    }

    private static List<JobStep> expireArchived(
            Sql sql, Pass pass, PartitionPlanner planner, ManagedTable table, List<Hold> holds) {
        List<JobStep> tasks = new ArrayList<>();
        for (Block block : Block.leavingOrBefore(sql, table.id(), planner.retainedFrom())) {
            if (block.leaving()) {
                tasks.add(JobStep.once(
                        "detach " + table.relationOf(block),
                        () -> new PartitionExpirer(pass.site()).detach(table, block)));
            } else {
                planner.expire(block, Partitions.inBlock(sql, block.id()), holds)
                        .ifPresent(expiry -> tasks.add(expire(pass, planner, table, expiry)));
            }
        }
        return tasks;
    }

    private static JobStep expire(
            Pass pass, PartitionPlanner planner, ManagedTable table, PartitionPlanner.Expiry expiry) {
        String name = "expire %s %s"
                .formatted(
                        table.name(),
                        expiry.partitions().stream()
                                .map(Partition::range)
                                .reduce(TimeRange::span)
                                .orElseThrow());
        return new JobStep(name, false, false, retries -> {
            new PartitionExpirer(pass.site()).expire(table, planner, expiry, retries);
            reportExpiry(pass, table, expiry.block(), expiry.partitions().size());
            return name;
        });
    }

    /** The archive job leaves a refused table's hot partitions alone, so they get their file here, as they expire. */
    private static List<JobStep> expireHot(RelocationPlanner relocations, List<Partition> unsettled, List<Hold> holds) {
        Pass pass = relocations.pass();
        ManagedTable table = relocations.table();
        PartitionPlanner planner = pass.planner(relocations.policy());
        relocations.withdrawDepartures();
        // Slices of one table leave it together.
        Set<Long> staying = unsettled.stream()
                .filter(partition -> !partition.isHot() || !planner.isPastRetention(partition, holds))
                .map(partition -> partition.segment().id())
                .collect(toSet());
        return relocations.tasks(
                unsettled.stream()
                        .filter(partition ->
                                !staying.contains(partition.segment().id()))
                        .toList(),
                (partition, block) -> Optional.of(Target.FILE),
                planner::maySwapIn,
                block -> expireExported(pass, planner, table, block));
    }

    private static JobStep expireExported(Pass pass, PartitionPlanner planner, ManagedTable table, Block block) {
        String name = "expire the hot partitions of " + table.name() + " " + block.range();
        return new JobStep(name, true, false, retries -> {
            int expired = new PartitionExpirer(pass.site()).expireExported(table, planner, block, retries);
            if (expired == 0) {
                return null;
            }
            reportExpiry(pass, table, block, expired);
            return name;
        });
    }

    private static void reportExpiry(Pass pass, ManagedTable table, Block block, int partitions) {
        pass.count("partitions expired", partitions);
        LOG.warn(
                "Rows have left {}: {}. For {} hours, a longer retain or a hold brings them back",
                table.name(),
                block.range(),
                pass.site().settings().archive().deleteFilesAfter().toHours());
    }

    private static JobStep bringBack(RelocationPlanner relocations, Partition partition, boolean asLocalTable) {
        Pass pass = relocations.pass();
        ManagedTable table = relocations.table();
        PartitionPlanner planner = pass.planner(relocations.policy());
        String name = "bring back " + table.name() + " " + partition.range();
        return new JobStep(name, false, false, retries -> {
            PartitionExpirer retention = new PartitionExpirer(pass.site());
            if (asLocalTable) {
                // A table from an earlier try may lack what has changed since.
                relocations.withdraw((other, successor) -> other.id() == partition.id() && other.isStaged());
                pass.build().successor(table, relocations.policy(), partition, Target.table(Segment.LOCAL, null));
                retention.reviveAsTable(table, planner, partition, retries);
            } else {
                retention.revive(table, planner, partition, retries);
            }
            return name;
        });
    }

    /** Says what keeps partitions that are past retain in the table. */
    private static void explainIfIdle(
            NothingDue nothingDue, PartitionPlanner planner, List<Hold> holds, List<JobStep> tasks) {
        if (!nothingDue.isSo(tasks)) {
            return;
        }
        List<Partition> kept =
                nothingDue.partitionsIn(new TimeRange(TimeRange.ALL.start(), planner.retainedFrom())).stream()
                        .filter(partition -> partition.state() != Partition.State.EXPIRED
                                && partition.range().endedBy(planner.retainedFrom()))
                        .toList();
        if (!kept.isEmpty()) {
            nothingDue.note(
                    kept, partition -> planner.isPastRetention(partition, holds) ? "not archived yet" : "on hold", "");
        }
    }
}
