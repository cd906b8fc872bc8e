package io.shardline.lifecycle.queue;

import io.shardline.catalog.QueuedJob;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.cluster.SettingsSync;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.job.JobCancellation;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.lifecycle.job.JobRunner;
import io.shardline.support.Redaction;
import io.shardline.support.ShardlineException;
import io.shardline.support.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A serving node's side of the queue. Whatever job it does not see through, it removes, and the asker then does it. */
public final class JobQueueWorker {
    public static final Duration POLL = Duration.ofMillis(100);

    private static final Logger LOG = LoggerFactory.getLogger(JobQueueWorker.class);

    private final Database coordinator;
    private final String node;
    private final Settings started;
    private final LiveSettings live;
    private final SettingsSync settings;
    private final JobRunner jobs;
    private final Map<String, JobCancellation> running = new ConcurrentHashMap<>();

    public JobQueueWorker(
            Database coordinator,
            String node,
            Settings started,
            LiveSettings live,
            SettingsSync settings,
            JobRunner jobs) {
        this.coordinator = coordinator;
        this.node = node;
        this.started = started;
        this.live = live;
        this.settings = settings;
        this.jobs = jobs;
    }

    /** Takes or declines new jobs, and cancels those that are no longer wanted. */
    public void poll() {
        // These are noted before the queue is read, so that a job which ends meanwhile is not taken for a lost one.
        Map<String, JobCancellation> unwanted = new HashMap<>(running);
        Set<String> known = Set.copyOf(unwanted.keySet());
        List<QueuedJob> queue = coordinator.get(QueuedJob::awaited);
        queue.stream().filter(queued -> !queued.cancelling()).forEach(queued -> unwanted.remove(queued.id()));
        unwanted.values().forEach(JobCancellation::request);
        for (QueuedJob queued : queue) {
            if (queued.node() == null) {
                consider(queued);
            } else if (node.equals(queued.node()) && queued.answer() == null && !known.contains(queued.id())) {
                coordinator.run(sql -> QueuedJob.remove(sql, queued.id()));
            }
        }
    }

    /** A node with a backlog declines, since the job would wait behind that for a worker. */
    private void consider(QueuedJob queued) {
        settings.follow();
        boolean suits = queued.settings().equals(QueueMessages.settings(started, live.own()))
                && settings.differences().isEmpty()
                && !jobs.hasBacklog();
        if (!suits) {
            coordinator.run(sql -> QueuedJob.withdraw(sql, queued.id()));
        } else if (coordinator.get(sql -> QueuedJob.take(sql, queued.id(), node))) {
            JobCancellation cancellation = new JobCancellation();
            running.put(queued.id(), cancellation);
            Threads.named("job").newThread(() -> run(queued, cancellation)).start();
        }
    }

    private void run(QueuedJob queued, JobCancellation cancellation) {
        JobProgress progress = (done, total, step) -> coordinator.run(
                sql -> QueuedJob.addProgress(sql, queued.id(), QueueMessages.progress(done, total, step)));
        try {
            JobResult result = jobs.run(QueueMessages.request(queued), progress, cancellation);
            // A node that stops cancels its runs, but the asker still wants this one.
            if (!jobs.isClosing() || result.failures().isEmpty()) {
                coordinator.run(sql -> QueuedJob.answer(sql, queued.id(), QueueMessages.answer(result)));
            }
        } catch (RuntimeException e) {
            LOG.info(
                    "The job {} goes back to {}: {}",
                    queued.job(),
                    queued.requestedBy(),
                    Redaction.messageOf(ShardlineException.of(e)));
        } finally {
            running.remove(queued.id());
        }
    }
}
