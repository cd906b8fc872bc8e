package io.shardline.lifecycle.adopt;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.policy.TablePolicy;
import java.time.Clock;

/** Begins the adoption of tables that already hold rows. */
public final class Adopter {
    private final Database coordinator;
    private final DurableSteps steps;
    private final Clock clock;

    public Adopter(Database coordinator, DurableSteps steps, Clock clock) {
        this.coordinator = coordinator;
        this.steps = steps;
        this.clock = clock;
    }

    /** Surveys the table, and throws if anything blocks its adoption. Only the steps of the result write. */
    AdoptionAttempt begin(TablePolicy policy, JobRequest request) {
        long began = System.nanoTime();
        AdoptionSurvey survey;
        try (Sql session = coordinator.connect()) {
            survey = AdoptionSurvey.of(session, policy, request, clock.instant());
        }
        AdoptionSurvey.refuse(survey.table(), survey.blockers());
        Cutover cutover = new Cutover(steps, clock, policy, survey, RangeTripwire.fresh(survey.table()));
        return new AdoptionAttempt(coordinator, steps, cutover, began);
    }
}
