package io.shardline.lifecycle.adopt;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.support.DatabaseException;
import io.shardline.support.RetryPolicy;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;

/**
 * One try at taking a table over. Call {@link #layTripwire}, {@link #validate} and {@link #cutOver} in this order, and
 * {@link #undo} if one of them fails.
 */
final class AdoptionAttempt {
    private final Database coordinator;
    private final DurableSteps steps;
    private final Cutover cutover;
    private final AdoptionSurvey survey;
    private final RangeTripwire tripwire;
    private final long beganNanos;
    private Duration preparation = Duration.ZERO;
    private Duration longestPause = Duration.ZERO;

    /** {@code beganNanos} is the value of {@link System#nanoTime} before the survey. */
    AdoptionAttempt(Database coordinator, DurableSteps steps, Cutover cutover, long beganNanos) {
        this.coordinator = coordinator;
        this.steps = steps;
        this.cutover = cutover;
        this.survey = cutover.survey();
        this.tripwire = cutover.tripwire();
        this.beganNanos = beganNanos;
    }

    String tableName() {
        return survey.table().name();
    }

    /** Also removes the tripwires that earlier tries left behind. */
    void layTripwire() {
        coordinator.get(sql -> RangeTripwire.on(sql, survey.table())).stream()
                .filter(other -> !other.equals(tripwire))
                .forEach(this::remove);
        steps.atomically("create tripwire", coordinator, sql -> tripwire.create(sql, survey));
        notePause(steps.briefly("lay tripwire", coordinator, sql -> tripwire.lay(sql, survey)));
    }

    /** Reads all rows while traffic runs. {@code checkCancelled} may throw to stop. */
    void validate(Runnable checkCancelled) {
        List<String> leaves = survey.leaves().stream().map(LeafTable::name).toList();
        try (Sql session = coordinator.connect()) {
            Runnable afterEachLeaf = () -> {
                checkCancelled.run();
                cutover.requireInRange(session);
            };
            steps.run("validate tripwire", () -> CheckValidation.run(session, leaves, tripwire.name(), afterEachLeaf));
        }
        preparation = since(beganNanos);
    }

    /** Returns the longest time for which the adoption paused traffic. */
    Duration cutOver(Runnable checkCancelled) {
        List<EarlyBlock> early =
                EarlyBlock.plan(survey, tripwire, cutover.clock().instant());
        for (EarlyBlock block : early) {
            pause(checkCancelled, () -> steps.briefly("gather leaves", coordinator, sql -> cutover.gather(sql, block)));
        }
        pause(checkCancelled, () -> steps.briefly("cutover", coordinator, sql -> cutover.run(sql, early)));
        return longestPause;
    }

    /** Giving up would throw the preparation away, so a step tries for its locks for as long as the preparation took. */
    private void pause(Runnable checkCancelled, Supplier<Long> step) {
        try {
            notePause(RetryPolicy.within(preparation).retrying(AdoptionAttempt::isLockTimeout, () -> {
                checkCancelled.run();
                return step.get();
            }));
        } catch (DatabaseException e) {
            throw isLockTimeout(e) ? lockedOut() : e;
        }
    }

    private void notePause(long pausedNanos) {
        longestPause = Collections.max(List.of(longestPause, since(pausedNanos)));
    }

    void undo() {
        remove(tripwire);
    }

    private void remove(RangeTripwire laid) {
        // The checks spare the leaves a scan when they go back under the table, so they are lifted last.
        for (String block : coordinator.get(sql -> EarlyBlock.madeWith(sql, survey.table(), laid))) {
            steps.change("scatter leaves", coordinator, sql -> EarlyBlock.scatter(sql, survey.table(), block));
        }
        steps.change("lift tripwire", coordinator, sql -> laid.lift(sql, survey.table()));
        steps.change("drop tripwire", coordinator, laid::drop);
    }

    private ShardlineException lockedOut() {
        String holders = coordinator.get(sql -> TableLocks.holders(sql, tableName()));
        return Kind.BUSY.error(
                "The cutover of " + tableName() + " cannot get its locks"
                        + (holders.isEmpty() ? "" : ", held by " + holders),
                "Run adopt when no long transaction uses the table, or raise lock-timeout for it");
    }

    private static boolean isLockTimeout(ShardlineException failure) {
        return failure instanceof DatabaseException && failure.kind() == Kind.BUSY;
    }

    private static Duration since(long nanoTime) {
        return Duration.ofNanos(System.nanoTime() - nanoTime);
    }
}
