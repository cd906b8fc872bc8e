package io.shardline.lifecycle.month;

import io.shardline.catalog.Leases;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.relocation.RelocationScope;
import io.shardline.lifecycle.rewrite.BlockChanger;
import java.util.List;

/** Plans the changes to a table's months. */
public record MonthPlanner(Database coordinator, Leases leases, DurableSteps steps, BlockChanger blocks) {
    public List<JobStep> steps(RelocationScope scope) {
        return List.of();
    }
}
