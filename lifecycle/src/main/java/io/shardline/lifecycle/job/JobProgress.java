package io.shardline.lifecycle.job;

/** Told of each finished step, from any thread. The counts include the steps of other nodes. */
public interface JobProgress {
    JobProgress NONE = (done, total, step) -> {};

    void stepDone(int done, int total, String step);
}
