package io.shardline.lifecycle.hold;

import io.shardline.catalog.Hold;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobDefinition;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.table.ManagedTable;
import java.util.List;

/** Lifts the holds that lie wholly within a range. */
public record ReleaseJob(Database coordinator, TablePreparer tables) implements JobDefinition {
    @Override
    public Job job() {
        return Job.RELEASE;
    }

    @Override
    public JobPlanner planner(JobContext run) {
        return new HoldPlanner(coordinator, tables, run.request(), (sql, table) -> release(sql, run, table));
    }

    private static void release(Sql transaction, JobContext run, ManagedTable table) {
        long lifted = Hold.lift(transaction, table.id(), run.request().range());
        run.summary().count("holds lifted", lifted);
        if (lifted > 0) {
            return;
        }
        List<TimeRange> holds =
                Hold.of(transaction, table.id()).stream().map(Hold::range).toList();
        String reason = holds.isEmpty() ? "it has no holds" : "none of its holds lies wholly within the range " + holds;
        run.summary().note("Nothing for release to do in " + table.name() + ": " + reason);
    }
}
