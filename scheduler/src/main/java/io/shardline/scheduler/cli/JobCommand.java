package io.shardline.scheduler.cli;

import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.scheduler.config.Config;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException.Kind;
import picocli.CommandLine;

/** A command that runs a job in this process. Running nodes help with it. */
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
        if (dryRun) {
            return withNodeForDryRun(config, node -> print(node.run(request, JobProgress.NONE), config));
        }
        JobProgress progress = (done, total, step) -> err().printf("[%d/%d] %s%n", done, total, step);
        return withNode(config, node -> print(node.run(request, progress), config));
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
