package io.shardline.scheduler.cron;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Date;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.JobKey;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.SimpleScheduleBuilder;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.quartz.TriggerKey;
import org.quartz.impl.matchers.GroupMatcher;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.NestedExceptionUtils;

/**
 * The cluster's schedule. Each crontab line is a durable Quartz job with one trigger, set to its next firing. A firing
 * first books a retry, and only a run that came to an end replaces that with the next regular time, so a run that dies
 * with its node is made up for.
 */
public final class Timetable implements AutoCloseable {
    /** Runs a line's job to its end. */
    public interface Runner {
        /** False asks for another try soon. */
        boolean run(CronLine line);
    }

    /** A line and when it fires next. */
    public record Firing(
            String job,
            String table,
            String schedule,
            String zone,
            @Nullable Instant next) {}

    private static final Logger LOG = LoggerFactory.getLogger(Timetable.class);
    private static final Duration RETRY = Duration.ofMinutes(1);

    /** After a run that could not even begin or be recorded, as during a failover. */
    private static final Duration QUICK_RETRY = Duration.ofSeconds(2);

    /** Longer than Quartz takes to fire what is due. */
    private static final Duration STUCK = Duration.ofSeconds(10);

    private final Scheduler quartz;
    private final Runner runner;
    private final ExecutorService runs = Executors.newCachedThreadPool();

    /** Joins the cluster. Nothing fires on this node before {@link #start}. */
    public Timetable(Endpoint coordinator, Runner runner) {
        this.runner = runner;
        quartz = call(() -> {
            Scheduler scheduler = QuartzCluster.join(new Database("quartz", coordinator, 3));
            scheduler.setJobFactory((bundle, unused) -> new Wake(this));
            return scheduler;
        });
    }

    public void start() {
        run(quartz::start);
    }

    /** Makes these lines the schedule of all nodes. An unchanged line keeps its next firing, even a missed one. */
    public void publish(List<CronLine> lines) {
        run(() -> {
            List<CronLine> before = lines();
            for (CronLine line : lines) {
                if (line.job().equals("precreate")) {
                    book(line, Optional.of(Instant.now())); // a new table takes no rows until this has run
                } else if (!before.contains(line)) {
                    book(line, line.next(Instant.now()));
                }
            }
            for (CronLine line : before) {
                if (!lines.contains(line)) {
                    quartz.deleteJob(JobKey.jobKey(line.key()));
                }
            }
        });
    }

    /** Replaces triggers that are missing or overdue, in whatever state a crash left them, with ones that fire now. */
    public void repair() {
        run(() -> {
            Instant now = Instant.now();
            for (CronLine line : lines()) {
                Optional<Instant> next = booked(line);
                if (next.isEmpty()
                        ? line.next(now).isPresent()
                        : next.get().plus(STUCK).isBefore(now)) {
                    LOG.info("Making up for a missed firing of {}", line.key());
                    book(line, Optional.of(now));
                }
            }
        });
    }

    /** The soonest first. */
    public List<Firing> firings() {
        return call(() -> {
            List<Firing> firings = new ArrayList<>();
            for (CronLine line : lines()) {
                firings.add(new Firing(
                        line.job(),
                        line.table(),
                        line.schedule(),
                        line.zone().getId(),
                        booked(line).orElse(null)));
            }
            firings.sort(Comparator.comparing(Firing::next, Comparator.nullsFirst(Comparator.naturalOrder())));
            return firings;
        });
    }

    /** Stops firing. Runs under way end when their node does. */
    @Override
    public void close() {
        run(quartz::shutdown);
        runs.shutdown();
    }

    private void fire(CronLine line) {
        Instant now = Instant.now();
        Instant retry = now.plus(RETRY);
        Instant next = line.next(now).filter(retry::isAfter).orElse(retry);
        rebook(line, Optional.of(next));
        runs.execute(() -> runOrRetry(line, next, true));
    }

    /** Quick retries end when the trigger takes over. */
    private void runOrRetry(CronLine line, Instant nextFiring, boolean first) {
        try {
            if (runner.run(line)) {
                rebook(line, line.next(Instant.now()));
            }
        } catch (RuntimeException e) {
            if (first) {
                LOG.warn(
                        "{} will be tried again: {}",
                        line.key(),
                        ShardlineException.of(e).getMessage());
            }
            if (Instant.now().plus(QUICK_RETRY).isBefore(nextFiring) && !runs.isShutdown()) {
                CompletableFuture.delayedExecutor(QUICK_RETRY.toMillis(), TimeUnit.MILLISECONDS, runs)
                        .execute(() -> runOrRetry(line, nextFiring, false));
            }
        }
    }

    /** Unlike {@link #book}, does not bring back a line that was removed meanwhile. */
    private void rebook(CronLine line, Optional<Instant> time) {
        run(() -> {
            TriggerKey key = TriggerKey.triggerKey(line.key());
            if (time.isPresent()) {
                quartz.rescheduleJob(key, trigger(line, time.get()));
            } else {
                quartz.unscheduleJob(key);
            }
        });
    }

    private void book(CronLine line, Optional<Instant> time) throws SchedulerException {
        JobDetail job = JobBuilder.newJob(Wake.class)
                .withIdentity(line.key())
                .storeDurably()
                .build();
        quartz.scheduleJob(job, time.map(at -> Set.of(trigger(line, at))).orElse(Set.of()), true);
    }

    private static Trigger trigger(CronLine line, Instant time) {
        return TriggerBuilder.newTrigger()
                .withIdentity(line.key())
                .forJob(line.key())
                .startAt(Date.from(time))
                .withSchedule(SimpleScheduleBuilder.simpleSchedule().withMisfireHandlingInstructionIgnoreMisfires())
                .build();
    }

    /** The time that the line's trigger was set to; it keeps that while it fires. */
    private Optional<Instant> booked(CronLine line) throws SchedulerException {
        return Optional.ofNullable(quartz.getTrigger(TriggerKey.triggerKey(line.key())))
                .map(trigger -> trigger.getStartTime().toInstant());
    }

    private List<CronLine> lines() throws SchedulerException {
        return quartz.getJobKeys(GroupMatcher.anyJobGroup()).stream()
                .map(key -> CronLine.ofKey(key.getName()))
                .toList();
    }

    private interface Call<T> {
        T call() throws SchedulerException;
    }

    private interface Action {
        void run() throws SchedulerException;
    }

    private static <T> T call(Call<T> call) {
        try {
            return call.call();
        } catch (SchedulerException e) {
            throw new ShardlineException(
                    Kind.UNAVAILABLE,
                    "Cannot use the schedule: "
                            + NestedExceptionUtils.getMostSpecificCause(e).getMessage(),
                    "",
                    e);
        }
    }

    private static void run(Action action) {
        call(() -> {
            action.run();
            return true;
        });
    }

    /** The class of every Quartz job. */
    public record Wake(Timetable timetable) implements Job {
        @Override
        public void execute(JobExecutionContext context) {
            timetable.fire(CronLine.ofKey(context.getJobDetail().getKey().getName()));
        }
    }
}
