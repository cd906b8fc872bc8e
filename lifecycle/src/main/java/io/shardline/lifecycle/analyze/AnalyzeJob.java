package io.shardline.lifecycle.analyze;

import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobDefinition;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.RunSummary;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.table.ManagedTable;

/** Refreshes the statistics that PostgreSQL's planner has of a table's foreign partitions. */
public record AnalyzeJob(TablePreparer tables, StatisticsRefresher statistics) implements JobDefinition {
    private record Analyze(int tableId) implements StepKey {}

    @Override
    public Job job() {
        return Job.ANALYZE;
    }

    @Override
    public JobPlanner planner(JobContext run) {
        return policy -> tables.evenIfRefused(policy, (table, refusals) -> Plan.of(step(run.summary(), table)));
    }

    private JobStep step(RunSummary summary, ManagedTable table) {
        return JobStep.once(
                new Analyze(table.id()),
                "analyze " + table.name(),
                () -> summary.count("foreign tables analyzed", statistics.refresh(table)));
    }
}
