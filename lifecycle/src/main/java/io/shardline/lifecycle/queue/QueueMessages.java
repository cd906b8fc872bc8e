package io.shardline.lifecycle.queue;

import static java.util.stream.Collectors.toMap;

import io.shardline.archiver.store.S3Settings;
import io.shardline.catalog.FormatGate;
import io.shardline.catalog.QueuedJob;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.config.WantedSettings;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.support.ShardlineException.Kind;
import java.util.List;
import java.util.Map;

/** Requests, progress and results as the queue holds them. None is JSON, whose library would double a command's start. */
final class QueueMessages {
    private QueueMessages() {}

    /**
     * All the settings that decide what a job does, and none that is secret.
     *
     * @param started what the process started with
     * @param reloaded the tables and shards of its file as it is now
     */
    static String settings(Settings started, Settings reloaded) {
        ArchiveSettings archive = started.archive();
        S3Settings s3 = archive.s3();
        return List.of(
                        FormatGate.KNOWN,
                        started.coordinator().user(),
                        s3 == null
                                ? String.valueOf(archive.folder())
                                : s3.endpoint() + " " + s3.bucket() + " " + s3.prefix(),
                        archive.dropSourceAfter(),
                        archive.deleteFilesAfter(),
                        archive.workers(),
                        archive.workersPerShard(),
                        archive.bytesPerSecond(),
                        archive.fileBytes(),
                        archive.rewriteOutdated(),
                        started.lockTimeout(),
                        started.maxLockTimeout(),
                        WantedSettings.of(reloaded))
                .toString();
    }

    static Map<String, String> options(JobRequest request) {
        return request.options().entrySet().stream()
                .collect(toMap(option -> option.getKey().name(), Map.Entry::getValue));
    }

    static JobRequest request(QueuedJob queued) {
        JobRequest request = JobRequest.of(Job.named(queued.job()), queued.requestedBy());
        for (Map.Entry<String, String> option : queued.options().entrySet()) {
            request = request.with(JobOption.valueOf(option.getKey()), option.getValue());
        }
        return request;
    }

    static String progress(int done, int total, String step) {
        return done + " " + total + " " + step;
    }

    static void replay(String line, JobProgress progress) {
        String[] parts = line.split(" ", 3);
        progress.stepDone(Integer.parseInt(parts[0]), Integer.parseInt(parts[1]), parts[2]);
    }

    static QueuedJob.Answer answer(JobResult result) {
        return new QueuedJob.Answer(
                result.runId(),
                result.steps(),
                result.summary(),
                result.failures().stream()
                        .map(failure ->
                                new String[] {failure.subject(), failure.kind().name(), failure.message()})
                        .toList());
    }

    static JobResult result(QueuedJob.Answer answer) {
        return new JobResult(
                answer.runId(),
                answer.steps(),
                answer.summary(),
                answer.failures().stream()
                        .map(failure -> new JobResult.Failure(failure[0], Kind.valueOf(failure[1]), failure[2]))
                        .toList());
    }
}
