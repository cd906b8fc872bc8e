package io.shardline.scheduler;

import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.TableRow;
import io.shardline.lifecycle.deadlock.DeadlockDetector;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.config.Config;
import io.shardline.scheduler.cron.CronLine;
import io.shardline.scheduler.cron.CrontabWatcher;
import io.shardline.scheduler.cron.Timetable;
import io.shardline.scheduler.monitor.HealthMonitor;
import io.shardline.scheduler.monitor.Metrics;
import io.shardline.scheduler.web.WebServer;
import io.shardline.support.FaultPoints;
import io.shardline.support.PeriodicTasks;
import io.shardline.support.Resources;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** All that {@code shardline serve} runs: a node, its share of the schedule, the monitor, the deadlock detector and HTTP. */
public final class ShardlineService implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ShardlineService.class);

    private final Resources resources = new Resources();
    private final Config config;
    private final LifecycleNode line;
    private final HealthMonitor monitor;
    private final WebServer web;

    private ShardlineService(Config config, Clock clock) {
        this.config = config;
        config.http().checkTokens();
        CrontabWatcher crontab =
                new CrontabWatcher(config.crontab(), config.tablePlaces().keySet());
        try {
            GatewayNode node = resources.add(GatewayNode.start(config.settings(), clock, FaultPoints.NONE));
            line = node.line();
            checkTables();
            Timetable timetable = resources.add(new Timetable(config.settings().coordinator(), this::runScheduled));
            timetable.publish(crontab.lines());
            timetable.start();
            if (crontab.next(Job.PRECREATE.label(), clock.instant()).isEmpty()) {
                LOG.warn("{} does not schedule precreate, so partitions are made only on request", config.crontab());
            }
            monitor = new HealthMonitor(line, crontab);
            web = resources.add(new WebServer(config.http(), line, timetable, monitor));
            Metrics metrics = new Metrics(web.meters(), monitor, node.gateway());
            DeadlockDetector deadlocks = resources.add(new DeadlockDetector(line.site()));
            PeriodicTasks chores = resources.add(new PeriodicTasks());
            chores.nowAndEvery(HealthMonitor.PERIOD, "monitor", () -> {
                monitor.check();
                metrics.update();
            });
            chores.nowAndEvery(DeadlockDetector.PERIOD, "deadlocks", deadlocks::check);
            chores.nowAndEvery(Duration.ofSeconds(2), "crontab", () -> crontab.poll(timetable::publish));
            chores.nowAndEvery(Duration.ofSeconds(15), "timetable", timetable::repair);
            LOG.info(
                    "Node {} is up: dashboard at {}, gateway on {}:{}",
                    line.site().node(),
                    url(),
                    config.settings().gateway().bind(),
                    node.gateway().port());
        } catch (RuntimeException e) {
            resources.close();
            throw e;
        }
    }

    /** The clock is the one that jobs plan by. The schedule keeps real time. */
    public static ShardlineService start(Config config, Clock clock) {
        return new ShardlineService(config, clock);
    }

    public LifecycleNode line() {
        return line;
    }

    public HealthMonitor monitor() {
        return monitor;
    }

    public String url() {
        String host = config.http().address();
        return "%s://%s:%d/"
                .formatted(
                        config.http().tls() == null ? "http" : "https",
                        host.contains(":") ? "[" + host + "]" : host,
                        web.port());
    }

    @Override
    public void close() {
        LOG.info("Stopping");
        resources.close();
        LOG.info("Stopped");
    }

    /**
     * A bad table must not stop the others or the archive, and a refused one may be waiting for adoption. So the start
     * fails only if there is nothing else to do, and never will be.
     */
    private void checkTables() {
        Deque<ShardlineException> problems = new ArrayDeque<>();
        line.checkTables().forEach((table, problem) -> problems.add(config.locate(table, problem)));
        boolean hopeless = problems.size() == config.settings().tables().size()
                && problems.stream().allMatch(problem -> problem.kind() == Kind.BAD_INPUT)
                && line.site().coordinator().get(TableRow::all).isEmpty();
        ShardlineException fatal = hopeless ? problems.pollLast() : null;
        problems.forEach(problem -> LOG.error(problem.getMessage()));
        if (fatal != null) {
            throw fatal;
        }
    }

    /** False if another try soon may do better. The lease keeps a long run from being started again beside itself. */
    private boolean runScheduled(CronLine due) {
        Optional<Lease> taken = line.site().leases().take("schedule " + due.job() + " " + due.table());
        if (taken.isEmpty()) {
            return false;
        }
        try {
            JobRequest request = JobRequest.of(Job.named(due.job()), JobRequest.SCHEDULE)
                    .with(JobOption.TABLE, due.table().equals(CronLine.ALL_TABLES) ? null : due.table());
            return line.run(request, JobProgress.NONE).failures().stream()
                    .noneMatch(failure -> failure.kind() == Kind.BUSY || failure.kind() == Kind.UNAVAILABLE);
        } finally {
            taken.get().close();
        }
    }
}
