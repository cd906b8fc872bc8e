package io.shardline.scheduler.monitor;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobListener;
import io.shardline.lifecycle.job.JobOutcome;
import java.time.Duration;

/** Times the runs that this node leads. The job's tag is {@code name}, because Prometheus uses {@code job} itself. */
public record JobTimers(MeterRegistry registry) implements JobListener {
    @Override
    public void finished(Job job, JobOutcome outcome, Duration duration) {
        Timer.builder("shardline.job")
                .description("Runs that this node has led")
                .tags("name", job.label(), "outcome", outcome.label())
                .register(registry)
                .record(duration);
    }
}
