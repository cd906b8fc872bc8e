package io.shardline.lifecycle.adopt;

import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import java.util.List;

/** Turns an adoption attempt into a job's steps. Each step needs the one before it, and a failed step is undone. */
final class Adoption {
    private final Pass pass;
    private final AdoptionAttempt attempt;
    private final List<JobStep> steps;
    private int done;

    // TRANSITIONAL
    Adoption(Pass pass, TablePolicy policy) {
        this.pass = pass;
        attempt = new Adopter(pass.site()).begin(policy, pass.request());
        steps = List.of(
                step("watch the range of", attempt::layTripwire),
                step("read through", () -> attempt.validate(pass::checkCancelled)),
                step(
                        "cut over",
                        () -> pass.count(
                                "pause in ms",
                                attempt.cutOver(pass::checkCancelled).toMillis())));
    }

    List<JobStep> next() {
        if (done == steps.size()) {
            return List.of();
        }
        JobStep step = steps.get(done);
        return List.of(
                pass.isSettled(step.name())
                        ? JobStep.once("take back the changes to " + attempt.tableName(), attempt::undo)
                        : step);
    }

    private JobStep step(String verb, Runnable work) {
        return JobStep.once(verb + " " + attempt.tableName(), () -> {
            work.run();
            done++;
        });
    }
}
