package io.shardline.lifecycle.jobs;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.Option;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.Task;
import io.shardline.lifecycle.plan.Placement;
import io.shardline.lifecycle.step.Build;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Brings archived partitions back to rows, and keeps them hot for a while. */
final class RestorePlan implements Plan {
    private static final Duration HOLD = Duration.ofDays(1);

    @Override
    public List<Task> tasks(Pass pass, TablePolicy policy) {
        JobRequest request = pass.request();
        Instant hotUntil = pass.planner(policy)
                .now()
                .plus(request.option(Option.HOLD).map(Duration::parse).orElse(HOLD));
        return pass.table(policy)
                .map(table -> {
                    List<Partition> partitions = pass
                            .site()
                            .coordinator()
                            .get(sql -> {
                                if (!pass.isDryRun()) {
                                    // Those that are hot already must not be archived under the user's hands either.
                                    sql.execute(
                                            """
                            UPDATE shardline.partition SET hot_until = ?, successor_id = NULL, successor_late = NULL
                            WHERE table_id = ? AND range_end > ? AND range_start < ? AND state = 'hot' AND hot_until < ? IS NOT FALSE
                            """,
                                            hotUntil,
                                            table.id(),
                                            request.range().start(),
                                            request.range().end(),
                                            hotUntil);
                                }
                                return Partitions.overlapping(sql, table.id(), request.range());
                            })
                            .stream()
                            .filter(partition -> !partition.isHot())
                            .toList();
                    Supplier<Placement> placement =
                            () -> pass.remember("placement " + table.id(), () -> pass.placement(policy));
                    return new Relocations(pass, table, policy)
                            .tasks(
                                    partitions,
                                    (partition, block) -> Optional.of(Build.Target.table(
                                            request.option(Option.SHARD)
                                                    .orElseGet(() ->
                                                            placement.get().shardFor(partition.range())),
                                            hotUntil)),
                                    block -> true);
                })
                .orElse(List.of());
    }
}
