package io.shardline.lifecycle.restore;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.SuccessorBuilder;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Brings archived partitions back to rows, and keeps them hot for a while. */
public final class RestorePlanner implements JobPlanner {
    private static final Duration HOLD = Duration.ofDays(1);

    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        return pass.tableEvenIfRefused(policy)
                .map(table -> tasks(pass, policy, table))
                .orElse(List.of());
    }

    private static List<JobStep> tasks(Pass pass, TablePolicy policy, ManagedTable table) {
        JobRequest request = pass.request();
        Function<Partition, String> shardFor = destination(pass, policy, table);
        Instant hotUntil = pass.planner(policy)
                .now()
                .plus(request.option(JobOption.HOLD).map(Duration::parse).orElse(HOLD));
        if (!pass.isDryRun()) {
            // Those that are hot already must not be archived under the user's hands either.
            pass.site().coordinator().run(sql -> Partitions.keepHot(sql, table.id(), request.range(), hotUntil));
        }
        NothingDue nothingDue = new NothingDue(pass, table);
        List<JobStep> tasks = new RelocationPlanner(pass, table, policy)
                .tasks(
                        nothingDue.partitionsIn(request.range()).stream()
                                .filter(partition -> !partition.isHot())
                                .toList(),
                        (partition, block) ->
                                Optional.of(SuccessorBuilder.Target.table(shardFor.apply(partition), hotUntil)),
                        block -> true);
        nothingDue.explain(tasks, partition -> partition.isHot() ? "hot already" : NothingDue.EXPIRED);
        return tasks;
    }

    /** A refused table's rows go to the coordinator, the only place where its policies and publications apply. */
    private static Function<Partition, String> destination(Pass pass, TablePolicy policy, ManagedTable table) {
        UnsupportedFeatures refusals = pass.refusals(table);
        Optional<String> asked = pass.request().option(JobOption.SHARD);
        if (refusals.any() && asked.orElse(Segment.LOCAL).equals(Segment.LOCAL)) {
            return partition -> Segment.LOCAL;
        }
        refusals.requireNone();
        return partition -> asked.orElseGet(() -> pass.remember("placement " + table.id(), () -> pass.placement(policy))
                .shardFor(partition.range()));
    }
}
