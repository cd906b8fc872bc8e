package io.shardline.lifecycle.job;

import org.jspecify.annotations.Nullable;

/**
 * One step of a job's plan.
 *
 * @param name says what it will do, and tells it from the job's other tasks
 * @param repeats whether it runs as long as the plan has it, and not just once
 * @param parallel whether it runs on the workers, of any node if it also repeats
 */
public record JobStep(String name, boolean repeats, boolean parallel, Action action) {
    /** The work. */
    public interface Action {
        /** Returns what it did, for the log, or null if there was nothing to do. {@code retries} counts BUSY failures. */
        @Nullable
        String run(int retries);
    }

    public static JobStep once(String name, Runnable work) {
        return new JobStep(name, false, false, retries -> {
            work.run();
            return name;
        });
    }
}
