package io.shardline.lifecycle.relocation;

import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobDefinition;
import io.shardline.lifecycle.job.JobOutcome;

/** A job that plans rewrites. None of them stays pending once its run has ended, unless the archive job is to finish it. */
public interface RewritingJob extends JobDefinition {
    RelocationPlanner relocations();

    @Override
    default void ended(JobContext run, JobOutcome outcome) {
        relocations().leftovers().giveUp(run.id(), outcome == JobOutcome.CANCELLED);
    }
}
