package io.shardline.lifecycle.job;

import java.util.Optional;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * One step of a plan.
 *
 * @param name what it will do, for people
 * @param awaited for a step on the job's own thread, the steps on workers that must end first; none means all of them
 */
public record JobStep(StepKey key, String name, Mode mode, Action action, Set<StepKey> awaited) {

    public JobStep(StepKey key, String name, Mode mode, Action action) {
        this(key, name, mode, action, Set.of());
    }

    /** The same step, which may run while the workers are still at other steps than these. */
    public JobStep after(Set<StepKey> steps) {
        return new JobStep(key, name, mode, action, steps);
    }
    /** How the loop runs a step. */
    public enum Mode {
        /** It runs once, on the job's own thread. */
        ONCE,
        /** It runs once, on a worker. */
        PARALLEL,
        /** It runs on the job's own thread for as long as plans have it. */
        REPEATED,
        /** It runs on a worker of any node for as long as plans have it. */
        SHARED,
        /** It runs once, and is neither listed by a dry run nor counted. */
        HOUSEKEEPING,
        /** It only reads, and fails the job or not. A dry run makes the check too. */
        CHECK;

        boolean repeats() {
            return this == REPEATED || this == SHARED;
        }

        boolean usesWorker() {
            return this == PARALLEL || this == SHARED;
        }
    }

    /** The work. */
    public interface Action {
        /** Returns what it did, for the log, or empty if there was nothing to do. {@code retries} counts BUSY failures. */
        Optional<String> run(int retries);
    }

    public static JobStep once(StepKey key, String name, Runnable work) {
        return onceWithRetries(key, name, retries -> work.run());
    }

    /** The work is told how often it has failed as BUSY, so that it can wait longer for its locks. */
    public static JobStep onceWithRetries(StepKey key, String name, IntConsumer work) {
        return new JobStep(key, name, Mode.ONCE, retries -> {
            work.accept(retries);
            return Optional.of(name);
        });
    }

    public static JobStep housekeeping(StepKey key, String name, Runnable work) {
        return uncounted(key, name, Mode.HOUSEKEEPING, work);
    }

    public static JobStep check(StepKey key, String name, Runnable check) {
        return uncounted(key, name, Mode.CHECK, check);
    }

    private static JobStep uncounted(StepKey key, String name, Mode mode, Runnable work) {
        return new JobStep(key, name, mode, retries -> {
            work.run();
            return Optional.empty();
        });
    }
}
