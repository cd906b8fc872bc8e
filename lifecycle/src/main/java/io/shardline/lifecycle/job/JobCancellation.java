package io.shardline.lifecycle.job;

import io.shardline.support.ShardlineException.Kind;

/** Whether a run has been asked to stop. */
public final class JobCancellation {
    static final String MESSAGE = "The job was cancelled";

    private volatile boolean requested;

    public void request() {
        requested = true;
    }

    public boolean isRequested() {
        return requested;
    }

    /** Long steps call this now and then. It throws if the run should stop. */
    public void check() {
        if (requested) {
            throw Kind.FAILED.error(MESSAGE, "");
        }
    }
}
