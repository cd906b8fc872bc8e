package io.shardline.lifecycle.job;

import io.shardline.lifecycle.policy.TablePolicy;
import java.util.List;

/** What a job has left to do for one table. It is asked again after each round, and in a dry run changes nothing. */
public interface JobPlanner {
    List<JobStep> tasks(Pass pass, TablePolicy policy);
}
