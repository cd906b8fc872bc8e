package io.shardline.lifecycle.job;

import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.TablePolicy;
import java.time.Instant;

/**
 * The values of one run on one node. It holds no service: planners get those as constructor arguments.
 *
 * @param now when the run began; all its plans use this time, so that it comes to an end
 * @param id the id of its record, or {@link JobResult#NOT_RECORDED} for a dry run
 */
public record JobContext(
        JobRequest request,
        Instant now,
        long id,
        JobCancellation cancellation,
        RunSummary summary,
        SettledSteps settled) {

    public static JobContext of(JobRequest request, Instant now, long id) {
        return of(request, now, id, new JobCancellation());
    }

    static JobContext of(JobRequest request, Instant now, long id, JobCancellation cancellation) {
        return new JobContext(request, now, id, cancellation, new RunSummary(), new SettledSteps());
    }

    /** What the policy asks for at this run's time. */
    public PartitionPlanner partitionPlanner(TablePolicy policy) {
        return new PartitionPlanner(policy, now);
    }
}
