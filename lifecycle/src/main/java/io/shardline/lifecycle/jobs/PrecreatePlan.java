package io.shardline.lifecycle.jobs;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.Option;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.plan.Placement;
import io.shardline.lifecycle.plan.Planner;
import io.shardline.lifecycle.schema.Follower;
import io.shardline.lifecycle.shard.Watch;
import io.shardline.lifecycle.step.Build.Target;
import io.shardline.lifecycle.step.Create;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Keeps partitions ready ahead, or backfills a range. */
final class PrecreatePlan implements Plan {
    @Override
    public List<Task> tasks(Pass pass, TablePolicy policy) {
        Optional<ManagedTable> found;
        try {
            found = pass.table(policy);
        } catch (ShardlineException e) {
            return locallyDespite(e, pass, policy);
        }
        return tasks(pass, policy, found, () -> pass.placement(policy));
    }

    /** A table that has gained something we refuse must not run out of partitions. On local ones all of that works. */
    private static List<Task> locallyDespite(ShardlineException refusal, Pass pass, TablePolicy policy) {
        Optional<ManagedTable> enrolled = refusal.kind() != ShardlineException.Kind.REFUSED || pass.isDryRun()
                ? Optional.empty()
                : pass.site()
                        .coordinator()
                        .get(sql -> ManagedTable.named(sql, policy.name()))
                        .map(new Follower(pass.site())::catchUp);
        if (enrolled.isEmpty()) {
            throw refusal;
        }
        List<Task> tasks = new ArrayList<>(tasks(pass, policy, enrolled, () -> Placement.local(policy)));
        tasks.add(Task.once("check " + policy.name(), () -> {
            throw refusal;
        }));
        return tasks;
    }

    private static List<Task> tasks(
            Pass pass, TablePolicy policy, Optional<ManagedTable> found, Supplier<Placement> places) {
        Site site = pass.site();
        Planner planner = pass.planner(policy);
        boolean backfill = pass.request().has(Option.FROM);
        TimeRange window =
                planner.window(found.map(table -> table.row().precreatedUntil()).orElse(null));
        TimeRange range = !backfill
                ? window
                : pass.request().has(Option.TO)
                        ? pass.request().range()
                        : new TimeRange(pass.request().range().start(), window.end());
        List<Planner.Creation> creations = found.map(
                        table -> site.coordinator().get(sql -> Create.holes(sql, table, planner, range)))
                .orElseGet(() -> planner.create(range, List.of(), List.of()));
        List<Task> tasks = new ArrayList<>();
        if (!creations.isEmpty()) {
            Placement placement = places.get();
            creations.forEach(creation -> tasks.add(Task.once(nameOf(policy, creation, placement), () -> {
                new Create(site).partitions(found.orElseThrow(), planner, creation, placement);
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
    private static List<Task> tendGuards(Pass pass, TablePolicy policy, ManagedTable table) {
        Site site = pass.site();
        List<Partition> guarded = site.coordinator().get(sql -> Partitions.unsettled(sql, table.id())).stream()
                .filter(Partition::guarded)
                .toList();
        List<Partition> stranded = guarded.stream()
                .filter(partition -> pass.down().containsKey(partition.segment().onShard())
                        && site.coordinator().get(Watch.guardOf(partition.segment())::isSilent))
                .toList();
        List<Task> tasks = new ArrayList<>();
        if (!stranded.isEmpty() && pass.placement(policy).choices() > 0) {
            Placement placement = pass.placement(policy);
            tasks.addAll(new Relocations(pass, table, policy)
                    .tasks(
                            stranded,
                            (partition, block) ->
                                    Optional.of(new Target(placement.shardFor(partition.range()), null, null, true)),
                            block -> true));
        }
        guarded.stream()
                .filter(partition ->
                        Planner.isDueForUnguard(partition, pass.planner(policy).now()) && !stranded.contains(partition))
                .forEach(partition -> tasks.add(Task.once(
                        "open " + table.name() + " " + partition.range() + " for bulk inserts",
                        () -> new Create(site).unguard(partition))));
        return tasks;
    }

    private static String nameOf(TablePolicy policy, Planner.Creation creation, Placement placement) {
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
