package io.shardline.lifecycle.job;

import io.shardline.support.ShardlineException;
import java.util.List;

/**
 * How a run ended.
 *
 * @param runId {@link #NOT_RECORDED} for a dry run or a skipped firing
 * @param steps what this node did; in a dry run, the plan
 * @param summary one line, with counts and any notes
 * @param failures what was left undone, and why; unlike the run's record, these may quote rows
 */
public record JobResult(long runId, List<String> steps, String summary, List<Failure> failures) {
    static final long NOT_RECORDED = 0;

    /** A step or a table that failed. */
    public record Failure(String subject, ShardlineException.Kind kind, String message) {}

    /** The exit code is 0 only if all was done. */
    public int exitCode() {
        return failures.isEmpty() ? 0 : failures.get(0).kind().exitCode;
    }
}
