package io.shardline.scheduler.web;

import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/**
 * The two ways in which the API has this node run a job.
 *
 * @param start runs it in the background, and returns the run's id
 */
public record JobLauncher(Function<JobRequest, JobResult> runAndWait, ToLongFunction<JobRequest> start) {}
