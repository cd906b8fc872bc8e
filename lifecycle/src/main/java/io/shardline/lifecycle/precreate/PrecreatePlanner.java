package io.shardline.lifecycle.precreate;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.ShardChooser;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.PartitionCreator;
import io.shardline.lifecycle.rewrite.SuccessorBuilder.Target;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import io.shardline.table.shard.WriteDetector;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Keeps partitions ready ahead, or backfills a range. */
public final class PrecreatePlanner implements JobPlanner {
    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        Optional<ManagedTable> found;
        try {
            found = pass.table(policy);
        } catch (ShardlineException e) {
            return locallyDespite(e, pass, policy);
        }
        return tasks(pass, policy, found, () -> pass.placement(policy));
    }

    /** A table that has gained something we refuse must not run out of partitions. On local ones all of that works. */
    private static List<JobStep> locallyDespite(ShardlineException refusal, Pass pass, TablePolicy policy) {
        Optional<ManagedTable> enrolled = refusal.kind() != ShardlineException.Kind.REFUSED || pass.isDryRun()
                ? Optional.empty()
                : pass.site()
                        .coordinator()
                        .get(sql -> ManagedTable.named(sql, policy.name()))
                        .map(new SchemaFollower(pass.site())::catchUp);
        if (enrolled.isEmpty()) {
            throw refusal;
        }
        List<JobStep> tasks = new ArrayList<>(tasks(pass, policy, enrolled, () -> ShardChooser.local(policy)));
        tasks.add(JobStep.once("check " + policy.name(), () -> {
            throw refusal;
        }));
        return tasks;
    }

    private static List<JobStep> tasks(
            Pass pass, TablePolicy policy, Optional<ManagedTable> found, Supplier<ShardChooser> places) {
        Site site = pass.site();
        PartitionPlanner planner = pass.planner(policy);
        boolean backfill = pass.request().has(JobOption.FROM);
        TimeRange window =
                planner.window(found.map(table -> table.row().precreatedUntil()).orElse(null));
        TimeRange range = !backfill
                ? window
                : pass.request().has(JobOption.TO)
                        ? pass.request().range()
                        : new TimeRange(pass.request().range().start(), window.end());
        List<PartitionPlanner.Creation> creations = found.map(
                        table -> site.coordinator().get(sql -> PartitionCreator.holes(sql, table, planner, range)))
                .orElseGet(() -> planner.create(range, List.of(), List.of()));
        List<JobStep> tasks = new ArrayList<>();
        if (!creations.isEmpty()) {
            ShardChooser placement = places.get();
            creations.forEach(creation -> tasks.add(JobStep.once(nameOf(policy, creation, placement), () -> {
                new PartitionCreator(site).partitions(found.orElseThrow(), planner, creation, placement);
                pass.count("partitions created", creation.partitions().size());
            })));
        }
        found.ifPresent(table -> new NothingDue(pass, table)
                .explain(
                        tasks,
                        partition ->
                                partition.state() == Partition.State.EXPIRED ? NothingDue.EXPIRED : "already there"));
        if (found.isEmpty() || backfill) {
            return tasks;
        }
        ManagedTable table = found.get();
        if (creations.isEmpty()
                && !pass.isDryRun()
                && !window.end().equals(table.row().precreatedUntil())) {
            site.coordinator()
                    .run(sql -> sql.execute(
                            "UPDATE shardline.managed_table SET precreated_until = ? WHERE id = ?",
                            window.end(),
                            table.id()));
        }
        tasks.addAll(tendGuards(pass, policy, table));
        return tasks;
    }

    /** A future partition that is provably empty leaves a shard that is down. This alone may lock the live block. */
    private static List<JobStep> tendGuards(Pass pass, TablePolicy policy, ManagedTable table) {
        Site site = pass.site();
        List<Partition> guarded = site.coordinator().get(sql -> Partitions.unsettled(sql, table.id())).stream()
                .filter(Partition::guarded)
                .toList();
        List<Partition> stranded = guarded.stream()
                .filter(partition -> pass.down().containsKey(partition.segment().onShard())
                        && site.coordinator().get(WriteDetector.guardOf(partition.segment())::isSilent))
                .toList();
        List<JobStep> tasks = new ArrayList<>();
        if (!stranded.isEmpty() && pass.placement(policy).choices() > 0) {
            ShardChooser placement = pass.placement(policy);
            tasks.addAll(new RelocationPlanner(pass, table, policy)
                    .tasks(
                            stranded,
                            (partition, block) ->
                                    Optional.of(new Target(placement.shardFor(partition.range()), null, null, true)),
                            block -> true));
        }
        guarded.stream()
                .filter(partition -> PartitionPlanner.isDueForUnguard(
                                partition, pass.planner(policy).now())
                        && !stranded.contains(partition))
                .forEach(partition -> tasks.add(JobStep.once(
                        "open " + table.name() + " " + partition.range() + " for bulk inserts",
                        () -> new PartitionCreator(site).unguard(partition))));
        return tasks;
    }

    private static String nameOf(TablePolicy policy, PartitionPlanner.Creation creation, ShardChooser placement) {
        Map<String, Long> shards = creation.partitions().stream()
                .collect(groupingBy(placement::shardFor, TreeMap::new, Collectors.counting()));
        return "create %s %s: %s"
                .formatted(
                        policy.name(),
                        creation.partitions().stream().reduce(TimeRange::span).orElseThrow(),
                        shards.entrySet().stream()
                                .map(shard -> shard.getValue() + " on " + shard.getKey())
                                .collect(joining(", ")));
    }
}
