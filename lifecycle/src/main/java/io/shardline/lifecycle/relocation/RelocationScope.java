package io.shardline.lifecycle.relocation;

import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.ManagedTable;

/** The run and the table for which relocations are planned. */
public record RelocationScope(JobContext run, ClusterProbe.View cluster, ManagedTable table, TablePolicy policy) {
    public PartitionPlanner partitionPlanner() {
        return run.partitionPlanner(policy);
    }
}
