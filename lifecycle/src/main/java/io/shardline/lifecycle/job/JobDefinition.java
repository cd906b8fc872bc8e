package io.shardline.lifecycle.job;

import io.shardline.catalog.sql.Database;
import java.util.Optional;

/**
 * One job, as its package gives it to the {@link JobRegistry}. What must be known without a database (the name, the
 * summary, the options and whether a crontab may name it) is in its {@link Job}.
 */
public interface JobDefinition {
    Job job();

    /** The planner for one node's part in one run. Whatever it remembers lasts for that run. */
    JobPlanner planner(JobContext run);

    /**
     * Called on the node that led a run, before its end is recorded. It is called again if either meets an outage or a
     * lock. Any other failure here fails the run.
     */
    default void ended(JobContext run, JobOutcome outcome) {}

    /** Whether other nodes take some of its {@link JobStep.Mode#SHARED} steps. */
    default boolean isShared() {
        return false;
    }

    /** Whether it must not start while the archive's store is down. */
    default boolean needsStore() {
        return true;
    }

    /** The one table that the request is about, or empty for all that are configured. */
    default Optional<RequestedTable> table(JobRequest request, Database coordinator) {
        return request.option(JobOption.TABLE).map(name -> new RequestedTable(name, name));
    }

    /** A table's name, and what the user wrote to name it, which errors repeat. */
    record RequestedTable(String name, String asWritten) {}
}
