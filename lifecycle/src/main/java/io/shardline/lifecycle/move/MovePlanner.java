package io.shardline.lifecycle.move;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.SuccessorBuilder.Target;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Moves hot partitions to a shard or, for a drain, off one. */
public final class MovePlanner implements JobPlanner {
    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        Site site = pass.site();
        String shard = pass.request().required(JobOption.SHARD);
        boolean drain = pass.request().job() == Job.DRAIN;
        if (drain
                && pass.site().live().tables().stream()
                        .anyMatch(each -> pass.placement(each, shard).choices() == 0)) {
            throw Kind.REFUSED.error(
                    "Without shard " + shard + ", some table would have no place for its partitions",
                    "Add a shard, or bring one back, first");
        }
        if (!pass.isDryRun()) {
            pass.remember(
                    "marked",
                    () -> site.coordinator()
                            .get(sql -> sql.execute(
                                    drain
                                            ? "INSERT INTO shardline.drained_shard VALUES (?) ON CONFLICT DO NOTHING"
                                            : "DELETE FROM shardline.drained_shard WHERE name = ?",
                                    shard)));
        }
        Optional<ManagedTable> table =
                !drain && shard.equals(Segment.LOCAL) ? pass.tableEvenIfRefused(policy) : pass.table(policy);
        if (table.isEmpty()) {
            return List.of();
        }
        List<Partition> misplaced = site
                .coordinator()
                .get(sql -> Partitions.unsettled(sql, table.get().id()))
                .stream()
                .filter(partition -> partition.isHot()
                        && partition.segment().range().overlaps(pass.request().range())
                        && shard.equals(partition.segment().shard()) == drain)
                .toList();
        RelocationPlanner relocations = new RelocationPlanner(pass, table.get(), policy);
        List<JobStep> tasks = new ArrayList<>(relocations.tasks(
                misplaced,
                (partition, block) -> Optional.of(drain ? away(pass, policy, partition) : Target.table(shard, null)),
                pass.planner(policy)::maySwapIn));
        if (tasks.isEmpty() && !misplaced.isEmpty()) {
            throw Kind.REFUSED.error(
                    "%d partitions of %s are in the block that live inserts go to, and stay for now"
                            .formatted(misplaced.size(), policy.name()),
                    drain
                            ? "The archive job moves them once that block has ended"
                            : "Move them once that block has ended");
        }
        new NothingDue(pass, table.get())
                .explain(
                        tasks,
                        partition -> partition.isHot() ? "already on " + shard : "in files, which restore brings back");
        tasks.addAll(relocations.sweeps(false));
        return tasks;
    }

    public static Target away(Pass pass, TablePolicy policy, Partition partition) {
        return Target.table(
                pass.placement(policy, partition.segment().onShard()).shardFor(partition.range()), null);
    }
}
