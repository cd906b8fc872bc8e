package io.shardline.lifecycle.job;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.JobRun;
import io.shardline.catalog.Trouble;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.cluster.ForeignServers;
import io.shardline.lifecycle.cluster.NodeRegistration;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.job.JobResult.Failure;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.rewrite.Throttle;
import io.shardline.lifecycle.schema.SchemaStatement;
import io.shardline.support.Json;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.support.Threads;
import io.shardline.table.archive.ArchiveReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** Runs and records jobs, and helps with those of other nodes. */
public final class JobRunner implements AutoCloseable {
    private static final Set<Job> SHARED = Set.of(Job.ARCHIVE, Job.RESTORE, Job.MOVE, Job.DRAIN);
    private static final int FAILURES_RECORDED = 10;

    private final Site site;
    private final ArchiveReader archive;
    private final NodeRegistration presence;
    private final Function<Job, JobPlanner> plans;
    private final Throttle throttle;
    private final ExecutorService workers;
    private final ExecutorService drivers = Executors.newCachedThreadPool(Threads.named("job"));
    private final Map<Long, Pass> passes = new ConcurrentHashMap<>();
    private final List<JobListener> listeners = new CopyOnWriteArrayList<>();
    private volatile boolean closing;

    public JobRunner(Site site, ArchiveReader archive, NodeRegistration presence, Function<Job, JobPlanner> plans) {
        this.site = site;
        this.archive = archive;
        this.presence = presence;
        this.plans = plans;
        this.throttle = new Throttle(site.settings().archive().bytesPerSecond());
        this.workers = Executors.newFixedThreadPool(site.settings().archive().workers(), Threads.named("worker"));
    }

    public void addListener(JobListener listener) {
        listeners.add(listener);
    }

    /** Throws if the request is bad or this coordinator must not act; other failures are in the result. */
    public JobResult run(JobRequest request, JobProgress progress) {
        List<TablePolicy> policies = admit(request);
        if (request.has(JobOption.DRY_RUN)) {
            Pass pass = newPass(request);
            ReconcileLoop rounds = new ReconcileLoop(pass, plans.apply(request.job()), policies, workers, step -> {});
            rounds.preview();
            return new JobResult(
                    0, rounds.steps(), "steps planned: " + rounds.steps().size() + pass.figures(), rounds.failures());
        }
        if (request.requestedBy().equals(JobRequest.SCHEDULE)
                && site.coordinator().get(JobRun::paused).contains(request.job().label())) {
            return new JobResult(0, List.of(), "paused", List.of());
        }
        return drive(record(request), request, policies, progress);
    }

    /** As {@link #run}, in the background. Returns the run's id. */
    public long start(JobRequest request) {
        if (request.has(JobOption.DRY_RUN)) {
            throw Kind.BAD_INPUT.error("A dry run has no record to look at later", "Wait for it");
        }
        List<TablePolicy> policies = admit(request);
        long id = record(request);
        drivers.execute(() -> drive(id, request, policies, JobProgress.NONE));
        return id;
    }

    /** Passes on cancellations. */
    public void heedCancellations() {
        Set<Long> mine = Set.copyOf(passes.keySet());
        if (!mine.isEmpty()) {
            Set<Long> wanted = site.coordinator().get(JobRun::running).stream()
                    .filter(run -> !run.cancelling())
                    .map(JobRun::id)
                    .collect(toSet());
            mine.stream()
                    .filter(id -> !wanted.contains(id))
                    .map(passes::get)
                    .filter(Objects::nonNull)
                    .forEach(Pass::cancel);
        }
    }

    /** Works on the copies of running jobs, until none is free. */
    public void helpOthers() {
        for (JobRun run : site.coordinator().get(JobRun::running)) {
            JobRequest request = Json.read(run.request(), JobRequest.class);
            if (!run.node().equals(site.node()) && !run.cancelling() && SHARED.contains(request.job())) {
                Pass pass = newPass(request);
                ReconcileLoop rounds = new ReconcileLoop(
                        pass,
                        plans.apply(request.job()),
                        admit(request),
                        workers,
                        step -> site.coordinator().run(sql -> JobRun.stepDone(sql, run.id(), site.node())));
                during(run.id(), pass, rounds::help);
            }
        }
    }

    private List<TablePolicy> admit(JobRequest request) {
        request.validate();
        request.option(JobOption.SHARD).ifPresent(site.shards()::get);
        if (!request.has(JobOption.DRY_RUN)) {
            if (request.job() == Job.PRECREATE) {
                new CoordinatorIdentity(site).requireUnlessStoreIsDown();
            } else {
                new CoordinatorIdentity(site).require();
            }
            new ForeignServers(site).updateShards();
        }
        List<TablePolicy> all = site.live().tables();
        Optional<String> named = request.option(JobOption.STATEMENT).or(() -> request.option(JobOption.TABLE));
        if (named.isEmpty()) {
            return all;
        }
        return site.coordinator().get(sql -> {
            Optional<SchemaStatement> change =
                    request.option(JobOption.STATEMENT).map(SchemaStatement::parse);
            String name = change.map(parsed -> parsed.table(sql)).orElse(named.get());
            return List.of(Enrolment.policyAmong(sql, all, name)
                    .orElseThrow(() -> Kind.BAD_INPUT.error(
                            change.map(SchemaStatement::subject).orElse(named.get())
                                    + " is not among the configured tables",
                            "Add it under tables, or name one of: "
                                    + all.stream().map(TablePolicy::name).collect(joining(", ")))));
        });
    }

    private long record(JobRequest request) {
        return site.coordinator()
                .get(sql -> JobRun.start(
                        sql,
                        request.job().label(),
                        Json.write(request.forTheRecord(sql)),
                        request.requestedBy(),
                        site.node()));
    }

    private JobResult drive(long id, JobRequest request, List<TablePolicy> policies, JobProgress progress) {
        long began = System.nanoTime();
        Pass pass = newPass(request);
        ReconcileLoop rounds = new ReconcileLoop(pass, plans.apply(request.job()), policies, workers, step -> {
            JobRun run = site.coordinator().get(sql -> JobRun.stepDone(sql, id, site.node()));
            progress.stepDone(run.stepsDone(), run.stepsTotal(), step);
        });

        try {
            during(id, pass, () -> rounds.drive(left -> site.coordinator().run(sql -> JobRun.planned(sql, id, left))));
            if (!rounds.steps().isEmpty()) {
                new CoordinatorIdentity(site).advance();
            }
        } catch (RuntimeException e) {
            rounds.fail(request.job().label(), ShardlineException.of(e));
        }
        List<Failure> failures = new ArrayList<>(rounds.failures());
        List<String> recorded = new ArrayList<>(rounds.redactedFailures());
        if (pass.isCancelled()) {
            failures.add(0, new Failure(request.job().label(), Kind.FAILED, "The job was cancelled"));
            recorded.add(0, request.job().label() + ": The job was cancelled");
        }
        JobOutcome outcome =
                failures.isEmpty() ? JobOutcome.DONE : pass.isCancelled() ? JobOutcome.CANCELLED : JobOutcome.FAILED;
        Duration took = Duration.ofNanos(System.nanoTime() - began);
        listeners.forEach(listener -> listener.finished(request.job(), outcome, took));
        return site.coordinator().get(sql -> {
            int done = JobRun.byId(sql, id).map(JobRun::stepsDone).orElse(0);
            String summary = "steps done: %d, failed: %d%s".formatted(done, failures.size(), pass.figures());
            String why = recorded.stream().limit(FAILURES_RECORDED).collect(joining("\n"));
            JobRun.finish(sql, id, outcome.label(), (summary + "\n" + why).strip());
            noteTrouble(sql, request, pass.isCancelled() ? "" : why);
            return new JobResult(id, rounds.steps(), summary, List.copyOf(failures));
        });
    }

    private static void noteTrouble(Sql sql, JobRequest request, String why) {
        if (request.job().isSchedulable() && !request.hasRange()) {
            String subject = request.job().label()
                    + request.option(JobOption.TABLE).map(table -> " " + table).orElse("");
            if (why.isEmpty()) {
                sql.execute(
                        "DELETE FROM shardline.trouble WHERE subject = ? OR (? AND starts_with(subject, ? || ' '))",
                        subject,
                        !request.has(JobOption.TABLE),
                        subject);
            } else {
                Trouble.report(sql, subject, why);
            }
        }
    }

    private void during(long id, Pass pass, Runnable work) {
        passes.put(id, pass);
        try {
            if (closing) {
                pass.cancel();
            }
            work.run();
        } finally {
            passes.remove(id);
        }
    }

    private Pass newPass(JobRequest request) {
        return new Pass(site, archive, presence, throttle, request);
    }

    /** Cancels what runs, and waits a little for it to hand its leases back. */
    @Override
    public void close() {
        closing = true;
        passes.values().forEach(Pass::cancel);
        for (int attempt = 0; !passes.isEmpty() && attempt < 100; attempt++) {
            TableLocks.backOff(2);
        }
        drivers.shutdown();
        workers.shutdown();
    }
}
