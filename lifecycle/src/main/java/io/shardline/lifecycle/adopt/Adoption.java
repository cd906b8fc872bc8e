package io.shardline.lifecycle.adopt;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.List;

/** One try at taking a table over: steps that each need the one before, and their undoing if one fails. */
final class Adoption {

    private final Pass pass;
    private final Site site;
    private final AdoptionSurvey survey;
    private final RangeTripwire tripwire;
    private final Cutover cutover;
    private final List<JobStep> steps;
    private final long began = System.nanoTime();
    private int done;
    private long preparation;

    Adoption(Pass pass, TablePolicy policy) {
        this.pass = pass;
        site = pass.site();
        try (Sql sql = site.coordinator().connect()) {
            survey = AdoptionSurvey.of(sql, policy, pass.request(), site.clock().instant());
        }
        AdoptionSurvey.refuse(survey.table(), survey.blockers());
        tripwire = RangeTripwire.fresh(survey.table());
        cutover = new Cutover(site, policy, survey, tripwire);
        steps = List.of(
                step("watch the range of", this::lay),
                step("read through", this::validate),
                step("cut over", this::cutOver));
    }

    List<JobStep> next() {
        if (done == steps.size()) {
            return List.of();
        }
        JobStep step = steps.get(done);
        return List.of(
                pass.isSettled(step.name())
                        ? JobStep.once(
                                "take back the changes to " + survey.table().name(),
                                () -> tripwire.remove(site, survey.table()))
                        : step);
    }

    private JobStep step(String verb, Runnable work) {
        return JobStep.once(verb + " " + survey.table().name(), () -> {
            work.run();
            done++;
        });
    }

    private void lay() {
        site.coordinator().get(sql -> RangeTripwire.on(sql, survey.table())).stream()
                .filter(other -> !other.equals(tripwire))
                .forEach(leftover -> leftover.remove(site, survey.table()));
        site.faults().run("create tripwire", () -> site.coordinator().atomically(tripwire::create));
        site.faults()
                .run(
                        "lay tripwire",
                        () -> site.locks()
                                .change(
                                        site.coordinator(),
                                        sql -> tripwire.lay(
                                                sql, survey.table(), survey.leaves(), requireNonNull(survey.key()))));
    }

    private void validate() {
        List<String> leaves = survey.leaves().stream().map(LeafTable::name).toList();
        try (Sql sql = site.coordinator().connect()) {
            site.faults()
                    .run(
                            "validate tripwire",
                            () -> CheckValidation.run(sql, leaves, tripwire.name(), () -> {
                                pass.checkCancelled();
                                cutover.requireInRange(sql);
                            }));
        }
        preparation = System.nanoTime() - began;
    }

    /** Giving up throws the preparation away, so it tries for at least as long as that took. */
    private void cutOver() {
        for (int attempt = 0; ; attempt++) {
            try {
                long paused =
                        site.faults().around("cutover", () -> site.locks().briefly(site.coordinator(), cutover::run));
                pass.count(
                        "pause in ms",
                        Duration.ofNanos(System.nanoTime() - paused).toMillis());
                return;
            } catch (DatabaseException e) {
                if (e.kind() != Kind.BUSY) {
                    throw e;
                }
                if (System.nanoTime() - began > 2 * preparation) {
                    String name = survey.table().name();
                    String holders = site.coordinator().get(sql -> TableLocks.holders(sql, name));
                    throw Kind.BUSY.error(
                            "The cutover of " + name + " cannot get its locks"
                                    + (holders.isEmpty() ? "" : ", held by " + holders),
                            "Run adopt when no long transaction uses the table, or raise lock-timeout for it");
                }
            }
            pass.checkCancelled();
            TableLocks.backOff(attempt);
        }
    }
}
