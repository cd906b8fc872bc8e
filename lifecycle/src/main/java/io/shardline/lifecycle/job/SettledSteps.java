package io.shardline.lifecycle.job;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The steps that a run will not try again: those that have failed, and those that have run and do not repeat. */
public final class SettledSteps {
    private final Set<StepKey> keys = ConcurrentHashMap.newKeySet();

    public boolean contains(StepKey key) {
        return keys.contains(key);
    }

    public boolean containsAll(List<JobStep> steps) {
        return steps.stream().map(JobStep::key).allMatch(keys::contains);
    }

    void add(StepKey key) {
        keys.add(key);
    }
}
