package io.shardline.lifecycle.adopt;

import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import java.time.Duration;
import java.util.List;

/** Turns an adoption attempt into a job's steps. Each step needs the one before it, and a failed step is undone. */
final class Adoption {
    private enum Stage {
        LAY_TRIPWIRE,
        VALIDATE,
        CUT_OVER,
        UNDO
    }

    private record Key(String table, Stage stage) implements StepKey {}

    private final AdoptionAttempt attempt;
    private final JobContext run;
    private final List<JobStep> steps;
    private int done;

    Adoption(AdoptionAttempt attempt, JobContext run) {
        this.attempt = attempt;
        this.run = run;
        steps = List.of(
                step(Stage.LAY_TRIPWIRE, "watch the range of", attempt::layTripwire),
                step(Stage.VALIDATE, "read through", () -> attempt.validate(run.cancellation()::check)),
                step(Stage.CUT_OVER, "cut over", this::cutOver));
    }

    Plan next() {
        if (done == steps.size()) {
            return Plan.NOTHING;
        }
        JobStep step = steps.get(done);
        if (!run.settled().contains(step.key())) {
            return Plan.of(step);
        }
        String table = attempt.tableName();
        return Plan.of(JobStep.once(new Key(table, Stage.UNDO), "take back the changes to " + table, attempt::undo));
    }

    private void cutOver() {
        Duration pause = attempt.cutOver(run.cancellation()::check);
        run.summary().count("pause in ms", pause.toMillis());
    }

    private JobStep step(Stage stage, String verb, Runnable work) {
        return JobStep.once(new Key(attempt.tableName(), stage), verb + " " + attempt.tableName(), () -> {
            work.run();
            done++;
        });
    }
}
