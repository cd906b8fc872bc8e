package io.shardline.lifecycle.hold;

import io.shardline.catalog.Hold;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobDefinition;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.preparation.TablePreparer;

/** Keeps retention away from a range. */
public record HoldJob(Database coordinator, TablePreparer tables) implements JobDefinition {
    @Override
    public Job job() {
        return Job.HOLD;
    }

    @Override
    public JobPlanner planner(JobContext run) {
        Hold hold = new Hold(run.request().range(), run.request().requestedBy());
        return new HoldPlanner(coordinator, tables, run.request(), (sql, table) -> hold.place(sql, table.id()));
    }
}
