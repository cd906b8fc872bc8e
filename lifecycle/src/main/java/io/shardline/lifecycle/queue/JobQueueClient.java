package io.shardline.lifecycle.queue;

import io.shardline.catalog.Migrations;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.QueuedJob;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.job.JobCancellation;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.support.RetryPolicy;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** A command's side of the queue: it hands one job to a serving node, whose code is warm, and follows it. */
public final class JobQueueClient implements AutoCloseable {
    /** A node that has not looked at the queue for this long is frozen or dead, although its lease still holds. */
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    /** How long closing waits for a cancelled run to end. */
    private static final Duration CLOSING = Duration.ofSeconds(8);

    private static final RetryPolicy POLLING = RetryPolicy.upTo(1).every(Duration.ofMillis(20));

    private final Settings settings;
    private final JobCancellation cancellation = new JobCancellation();
    private final CountDownLatch ended = new CountDownLatch(1);

    public JobQueueClient(Settings settings) {
        this.settings = settings;
    }

    /**
     * Empty if no node took the job, or if the node stopped before its end. The caller may then do the job itself, because
     * any job can be interrupted and run again.
     */
    public Optional<JobResult> run(JobRequest request, JobProgress progress) {
        try (Database coordinator = new Database("the coordinator", settings.coordinator(), 1);
                Sql session = coordinator.connect()) {
            Optional<JobResult> result = mayBeTaken(session) ? handOver(session, request, progress) : Optional.empty();
            if (result.isEmpty()) {
                cancellation.check();
            }
            return result;
        } finally {
            ended.countDown();
        }
    }

    private static boolean mayBeTaken(Sql sql) {
        return Migrations.installed(sql)
                && Migrations.isCurrent(sql)
                && !sql.test("SELECT pg_is_in_recovery()")
                && NodeRow.live(sql).stream()
                        .anyMatch(node ->
                                node.gatewayHost() != null && node.storeEpoch() == null && !node.holdsGateShut());
    }

    private Optional<JobResult> handOver(Sql session, JobRequest request, JobProgress progress) {
        String id = QueuedJob.add(
                session,
                request.job().label(),
                QueueMessages.options(request),
                request.requestedBy(),
                QueueMessages.settings(settings, settings));
        Optional<JobResult> result = follow(session, id, progress);
        QueuedJob.remove(session, id);
        return result;
    }

    private Optional<JobResult> follow(Sql session, String id, JobProgress progress) {
        long began = System.nanoTime();
        boolean nodeLives = true;
        while (true) {
            QueuedJob queued = QueuedJob.byId(session, id).orElse(null);
            if (queued == null) {
                return Optional.empty();
            }
            if (!queued.progress().isEmpty()) {
                queued.progress().forEach(line -> QueueMessages.replay(line, progress));
                QueuedJob.dropProgress(session, id, queued.progress().size());
            }
            if (queued.answer() != null || !nodeLives) {
                return Optional.ofNullable(queued.answer()).map(QueueMessages::result);
            }
            if (cancellation.isRequested()) {
                QueuedJob.cancel(session, id);
            }
            if (queued.node() != null) {
                // The row is read once more, since the node may have answered just before it stopped.
                nodeLives = NodeRow.live(session).stream()
                        .anyMatch(node -> node.name().equals(queued.node()));
            } else if (System.nanoTime() - began > PATIENCE.toNanos()) {
                QueuedJob.withdraw(session, id);
            }
            POLLING.pause(0);
        }
    }

    /** Cancels the job if it still runs, and waits a little for its end. */
    @Override
    public void close() {
        cancellation.request();
        try {
            var unused = ended.await(CLOSING.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
