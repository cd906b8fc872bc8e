package io.shardline.lifecycle.move;

import io.shardline.catalog.DrainedShards;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.lifecycle.relocation.ClusterProbe;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.relocation.RelocationScope;
import io.shardline.lifecycle.relocation.RewritingJob;
import io.shardline.lifecycle.rewrite.RewriteTarget;
import io.shardline.table.ManagedTable;

/** Moves hot partitions to a shard, and puts that shard back in use if it was drained. */
public record MoveJob(Database coordinator, TablePreparer tables, ClusterProbe probe, HotPartitionMover mover)
        implements RewritingJob {
    @Override
    public RelocationPlanner relocations() {
        return mover.relocations();
    }

    @Override
    public Job job() {
        return Job.MOVE;
    }

    @Override
    public boolean isShared() {
        return true;
    }

    @Override
    public JobPlanner planner(JobContext run) {
        return new Planner(run);
    }

    private final class Planner implements JobPlanner {
        private final JobContext run;
        private final String shard;
        private final ClusterProbe.View cluster = probe.newView();
        private boolean backInUse;

        Planner(JobContext run) {
            this.run = run;
            this.shard = run.request().required(JobOption.SHARD);
        }

        @Override
        public Plan plan(TablePolicy policy) {
            return backInUse
                    ? moves(policy)
                    : Plan.after("put shard " + shard + " in use", this::putInUse, () -> moves(policy));
        }

        private void putInUse() {
            coordinator.run(sql -> DrainedShards.remove(sql, shard));
            backInUse = true;
        }

        /** A refused table's rows may still come to the coordinator. */
        private Plan moves(TablePolicy policy) {
            return shard.equals(Segment.LOCAL)
                    ? tables.evenIfRefused(policy, (table, refusals) -> moves(table, policy))
                    : tables.managed(policy, table -> moves(table, policy), () -> Plan.NOTHING);
        }

        private Plan moves(ManagedTable table, TablePolicy policy) {
            return mover.plan(
                    new RelocationScope(run, cluster, table, policy),
                    present -> !present.equals(shard),
                    partition -> new RewriteTarget.Table(shard, null),
                    "Move them once that block has ended");
        }
    }
}
