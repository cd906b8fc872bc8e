package io.shardline.scheduler.cli;

import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.lifecycle.queue.JobQueueClient;
import io.shardline.scheduler.config.Config;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException.Kind;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ToIntFunction;
import picocli.CommandLine;

/** A command that hands a job to a serving node if it can. Otherwise it runs the job itself, and the nodes help. */
abstract class JobCommand extends ConfiguredCommand {
    @CommandLine.Option(names = "--dry-run", description = "Print the plan and change nothing.")
    boolean dryRun;

    @CommandLine.Option(names = "--json", description = "Print the result as JSON.")
    boolean json;

    abstract JobRequest request();

    static JobRequest request(Job job) {
        return JobRequest.of(job, System.getProperty("user.name") + " by command");
    }

    @Override
    final int run(Config config) {
        JobRequest request = request().with(JobOption.DRY_RUN, dryRun);

        request.validate();
        if (dryRun && request.job() == Job.ADOPT) {
            return AdoptionPreviewPrinter.print(config, request, json, out());
        }
        JobProgress progress = (done, total, step) -> err().printf("[%d/%d] %s%n", done, total, step);
        Optional<JobResult> answer =
                request.job().mayBeHandedOver() ? handOver(config, request, progress) : Optional.empty();
        if (answer.isPresent()) {
            return print(answer.get(), config);
        }
        ToIntFunction<LifecycleNode> work = node -> print(node.run(request, progress), config);
        return dryRun ? withNodeForDryRun(config, work) : withNode(config, work);
    }

    private Optional<JobResult> handOver(Config config, JobRequest request, JobProgress progress) {
        AtomicBoolean begun = new AtomicBoolean();
        try (UntilExit<JobQueueClient> queue =
                new UntilExit<>(new JobQueueClient(config.settings()), JobQueueClient::close)) {
            Optional<JobResult> answer = queue.get().run(request, (done, total, step) -> {
                begun.set(true);
                progress.stepDone(done, total, step);
            });
            if (answer.isEmpty() && begun.get()) {
                err().println("shardline: The node that had this job has stopped, so this command does the rest");
            }
            return answer;
        }
    }

    /** Returns the exit code. */
    private int print(JobResult result, Config config) {
        if (json) {
            out().println(Json.write(result));
            return result.exitCode();
        }
        if (dryRun) {
            result.steps().forEach(out()::println);
        }
        for (JobResult.Failure failure : result.failures()) {
            boolean fromConfig = failure.kind() == Kind.BAD_INPUT || failure.kind() == Kind.REFUSED;
            err().println("shardline: " + (fromConfig ? config.placeOf(failure.subject()) : "") + failure.message());
        }
        out().println(result.summary());
        return result.exitCode();
    }
}
