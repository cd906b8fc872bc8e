package io.shardline.scheduler.cli;

import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobRequest;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "alter",
        description = "Change a managed table's schema on the root, the shards and the archive, under traffic.")
final class AlterCommand extends JobCommand {
    @Parameters(paramLabel = "SQL", description = "One ALTER TABLE, CREATE INDEX or DROP INDEX.")
    String statement = "";

    @Override
    JobRequest request() {
        return request(Job.ALTER).with(JobOption.STATEMENT, statement);
    }
}
