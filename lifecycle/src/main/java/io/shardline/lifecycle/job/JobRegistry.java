package io.shardline.lifecycle.job;

import static java.util.Objects.requireNonNull;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The definition of each job. */
public final class JobRegistry {
    private final Map<Job, JobDefinition> definitions = new EnumMap<>(Job.class);

    /** Fails unless each job is defined exactly once, so that a mistake in the wiring stops a node as it starts. */
    public JobRegistry(List<? extends JobDefinition> all) {
        for (JobDefinition definition : all) {
            if (definitions.put(definition.job(), definition) != null) {
                throw new IllegalArgumentException("The job " + definition.job().label() + " is defined twice");
            }
        }
        for (Job job : Job.values()) {
            if (!definitions.containsKey(job)) {
                throw new IllegalArgumentException("The job " + job.label() + " has no definition");
            }
        }
    }

    public JobDefinition get(Job job) {
        return requireNonNull(definitions.get(job));
    }
}
