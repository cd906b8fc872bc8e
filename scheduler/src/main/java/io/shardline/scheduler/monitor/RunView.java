package io.shardline.scheduler.monitor;

import io.shardline.catalog.JobRun;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.support.Json;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A run as the API and the command line show it. */
public record RunView(
        long id,
        String job,
        Map<String, String> options,
        String requestedBy,
        String node,
        String state,
        boolean cancelling,
        Instant startedAt,
        @Nullable Instant finishedAt,
        int stepsDone,
        int stepsTotal,
        String message) {

    public static RunView of(JobRun run) {
        Map<String, String> options = new TreeMap<>();
        Json.read(run.request(), JobRequest.class)
                .options()
                .forEach((option, value) -> options.put(option.label(), value));
        return new RunView(
                run.id(),
                run.job(),
                options,
                run.requestedBy(),
                run.node(),
                run.state(),
                run.cancelling(),
                run.startedAt(),
                run.finishedAt(),
                run.stepsDone(),
                run.stepsTotal(),
                run.message());
    }
}
