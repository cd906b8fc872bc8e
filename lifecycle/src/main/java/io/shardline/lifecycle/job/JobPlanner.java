package io.shardline.lifecycle.job;

import io.shardline.lifecycle.policy.TablePolicy;

/** Says what a job has left to do for a table. A planner only reads; every write is a step of its plan. */
public interface JobPlanner {
    /** The loop asks again after each round of steps, until nothing is left. */
    Plan plan(TablePolicy policy);

    /** What a dry run prints. A job overrides this to add figures or checks that would only slow a real run down. */
    default Plan preview(TablePolicy policy) {
        return plan(policy);
    }
}
