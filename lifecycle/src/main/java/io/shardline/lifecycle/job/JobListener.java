package io.shardline.lifecycle.job;

import java.time.Duration;

/** Hears of each run that this node has led to its end, on the run's thread. Dry runs and skipped firings are not runs. */
public interface JobListener {
    void finished(Job job, JobOutcome outcome, Duration duration);
}
