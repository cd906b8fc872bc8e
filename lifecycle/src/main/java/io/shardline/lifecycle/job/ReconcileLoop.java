package io.shardline.lifecycle.job;

import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.job.JobResult.Failure;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.DatabaseException;
import io.shardline.support.Redaction;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Plans, runs the tasks, and plans again, until nothing is left or nothing more can be done. */
final class ReconcileLoop {
    private static final Logger LOG = LoggerFactory.getLogger(ReconcileLoop.class);

    /** How long a task may keep failing as BUSY. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private static final int MOST_REPEATS = 5;

    /** Swaps come after a round's copies, so a long backlog is cut into rounds. */
    private static final int PARALLEL_PER_ROUND = 240;

    /** The SQLSTATEs for a table, a trigger or the like that is gone, as when another run has just removed it. */
    private static final Set<String> GONE = Set.of("42P01", "42704");

    private static final int LEAST_RETRIES = 3;

    private record Waiting(long since, int retries) {}

    private final Pass pass;
    private final JobPlanner plan;
    private final List<TablePolicy> policies;
    private final ExecutorService workers;
    private final Consumer<String> onStep;
    private final List<String> steps = Collections.synchronizedList(new ArrayList<>());
    private final List<Failure> failures = Collections.synchronizedList(new ArrayList<>());
    private final List<String> redactedFailures = Collections.synchronizedList(new ArrayList<>());
    private final Map<String, Integer> runs = new ConcurrentHashMap<>();
    private final Map<String, Waiting> waiting = new ConcurrentHashMap<>();
    private volatile boolean blocked;

    ReconcileLoop(
            Pass pass, JobPlanner plan, List<TablePolicy> policies, ExecutorService workers, Consumer<String> onStep) {
        this.pass = pass;
        this.plan = plan;
        this.policies = policies;
        this.workers = workers;
        this.onStep = onStep;
    }

    List<String> steps() {
        return List.copyOf(steps);
    }

    List<Failure> failures() {
        return List.copyOf(failures);
    }

    /** The failures as they may be kept, without the values of rows. */
    List<String> redactedFailures() {
        return List.copyOf(redactedFailures);
    }

    void preview() {
        plan().forEach(task -> steps.add(task.name()));
    }

    /** {@code onPlan} is told how many tasks are left. */
    void drive(IntConsumer onPlan) {
        List<String> previous = List.of();
        int idle = 0;
        while (!pass.isCancelled()) {
            int before = steps.size();
            blocked = false;
            List<JobStep> tasks = plan();
            if (!tasks.isEmpty()) {
                onPlan.accept(tasks.size());
            }
            runParallel(tasks.stream()
                    .filter(JobStep::parallel)
                    .limit(PARALLEL_PER_ROUND)
                    .toList());
            tasks.stream().filter(task -> !task.parallel()).forEach(this::run);
            List<String> names = tasks.stream().map(JobStep::name).toList();
            if (steps.size() > before) {
                idle = 0;
            } else if (blocked) {
                TableLocks.backOff(Math.min(idle++, waiting.isEmpty() ? 2 : 6));
            } else if (names.isEmpty() || names.equals(previous)) {
                return;
            }
            previous = names;
        }
    }

    /** Takes a share of another node's job. That node sees to the rest, and reports. */
    void help() {
        int before;
        do {
            before = steps.size();
            runParallel(plan().stream()
                    .filter(task -> task.parallel() && task.repeats())
                    .limit(PARALLEL_PER_ROUND)
                    .toList());
        } while (steps.size() > before && !pass.isCancelled());
    }

    /** One table that cannot be planned does not stop the others. */
    private List<JobStep> plan() {
        List<JobStep> tasks = new ArrayList<>();
        for (TablePolicy policy : policies) {
            attempt(
                    policy.name(),
                    retries -> plan.tasks(pass, policy).stream()
                            .filter(task -> !pass.isSettled(task.name()))
                            .forEach(tasks::add));
        }
        return tasks;
    }

    private void runParallel(List<JobStep> tasks) {
        tasks.stream()
                .map(task -> CompletableFuture.runAsync(() -> run(task), workers))
                .toList()
                .forEach(CompletableFuture::join);
    }

    private void run(JobStep task) {
        attempt(task.name(), retries -> {
            if (runs.getOrDefault(task.name(), 0) >= MOST_REPEATS && task.parallel()) {
                fail(
                        task.name(),
                        Kind.BUSY.error(
                                "It was written to during each of " + MOST_REPEATS + " copies",
                                "A later pass tries again"));
                return;
            }
            String done = task.action().run(retries);
            if (!task.repeats()) {
                pass.settle(task.name());
            }
            if (done != null) {
                LOG.info("{}", done);
                runs.merge(task.name(), 1, Integer::sum);
                steps.add(done);
                onStep.accept(done);
            }
        });
    }

    private void attempt(String subject, IntConsumer work) {
        if (pass.isSettled(subject) || pass.isCancelled()) {
            return;
        }
        Waiting wait = waiting.getOrDefault(subject, new Waiting(System.nanoTime(), 0));
        try {
            work.accept(wait.retries());
            waiting.remove(subject);
        } catch (LeaseTakenException e) {
            blocked = true;
        } catch (RuntimeException e) {
            ShardlineException failure = ShardlineException.of(e);
            if (deservesNewPlan(failure, wait)) {
                waiting.put(subject, new Waiting(wait.since(), wait.retries() + 1));
                blocked = true;
            } else {
                fail(subject, failure);
            }
        }
    }

    /** Something that is gone counts as a failure only if new plans keep asking for it. */
    private static boolean deservesNewPlan(ShardlineException failure, Waiting wait) {
        if (failure.kind() == Kind.BUSY) {
            return wait.retries() < LEAST_RETRIES || System.nanoTime() - wait.since() < PATIENCE.toNanos();
        }
        return failure instanceof DatabaseException database
                && GONE.contains(database.sqlState())
                && wait.retries() < LEAST_RETRIES;
    }

    void fail(String subject, ShardlineException failure) {
        pass.settle(subject);
        waiting.remove(subject);
        failures.add(new Failure(subject, failure.kind(), failure.getMessage()));
        String redacted = subject + ": " + Redaction.messageOf(failure);
        redactedFailures.add(redacted);
        LOG.warn("{}", redacted);
        LOG.debug("The cause", Redaction.traceOf(failure));
    }
}
