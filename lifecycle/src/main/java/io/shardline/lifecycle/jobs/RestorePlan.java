package io.shardline.lifecycle.jobs;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.Option;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.step.Build;
import io.shardline.lifecycle.table.ManagedTable;
import io.shardline.lifecycle.table.Refusals;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Brings archived partitions back to rows, and keeps them hot for a while. */
final class RestorePlan implements Plan {
    private static final Duration HOLD = Duration.ofDays(1);

    @Override
    public List<Task> tasks(Pass pass, TablePolicy policy) {
        return pass.tableEvenIfRefused(policy)
                .map(table -> tasks(pass, policy, table))
                .orElse(List.of());
    }

    private static List<Task> tasks(Pass pass, TablePolicy policy, ManagedTable table) {
        JobRequest request = pass.request();
        Function<Partition, String> shardFor = destination(pass, policy, table);
        Instant hotUntil = pass.planner(policy)
                .now()
                .plus(request.option(Option.HOLD).map(Duration::parse).orElse(HOLD));
        if (!pass.isDryRun()) {
            // Those that are hot already must not be archived under the user's hands either.
            pass.site().coordinator().run(sql -> Partitions.keepHot(sql, table.id(), request.range(), hotUntil));
        }
        NothingDue nothingDue = new NothingDue(pass, table);
        List<Task> tasks = new Relocations(pass, table, policy)
                .tasks(
                        nothingDue.partitionsIn(request.range()).stream()
                                .filter(partition -> !partition.isHot())
                                .toList(),
                        (partition, block) -> Optional.of(Build.Target.table(shardFor.apply(partition), hotUntil)),
                        block -> true);
        nothingDue.explain(tasks, partition -> partition.isHot() ? "hot already" : NothingDue.EXPIRED);
        return tasks;
    }

    /** A refused table's rows go to the coordinator, the only place where its policies and publications apply. */
    private static Function<Partition, String> destination(Pass pass, TablePolicy policy, ManagedTable table) {
        Refusals refusals = pass.refusals(table);
        Optional<String> asked = pass.request().option(Option.SHARD);
        if (refusals.any() && asked.orElse(Segment.LOCAL).equals(Segment.LOCAL)) {
            return partition -> Segment.LOCAL;
        }
        refusals.requireNone();
        return partition -> asked.orElseGet(() -> pass.remember("placement " + table.id(), () -> pass.placement(policy))
                .shardFor(partition.range()));
    }
}
