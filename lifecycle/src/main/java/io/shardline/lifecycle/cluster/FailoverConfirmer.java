package io.shardline.lifecycle.cluster;

import static java.util.Objects.requireNonNullElse;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.RetryPolicy;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Confirms a coordinator that was promoted, moved or restarted as the original, and keeps a copy from being taken for it.
 * A successor is reached by a URL that reached the original, has lost no work that matters, and has no living rival.
 */
public final class FailoverConfirmer {
    private static final Logger LOG = LoggerFactory.getLogger(FailoverConfirmer.class);

    /** An old primary may outlive a promotion by this much. What has stood beside it for longer is a copy for good. */
    private static final Duration OVERLAP = Duration.ofSeconds(20);

    private final Database coordinator;
    private final Leases leases;
    private final Clock clock;
    private final NodeRegistration registration;
    private final CoordinatorIdentity identity;
    private final StoreChallenge challenge;
    private final PrimaryFinder primaries;
    private final ReplicationLossCheck lossCheck;
    private String incarnation = "";
    private @Nullable Instant contestedSince;

    public FailoverConfirmer(
            Database coordinator,
            Leases leases,
            Clock clock,
            NodeRegistration registration,
            CoordinatorIdentity identity,
            StoreChallenge challenge,
            PrimaryFinder primaries,
            ReplicationLossCheck lossCheck) {
        this.coordinator = coordinator;
        this.leases = leases;
        this.clock = clock;
        this.registration = registration;
        this.identity = identity;
        this.challenge = challenge;
        this.primaries = primaries;
        this.lossCheck = lossCheck;
    }

    /** Confirms or refuses a coordinator that has changed since it was last confirmed. Throws the reason if it cannot be confirmed yet. */
    public synchronized void attend() {
        CoordinatorStatus ours = coordinator.get(CoordinatorStatus::read);
        if (!ours.incarnation().equals(incarnation)) {
            // A successor may have missed this node's latest entry.
            registration.publishAgain();
            incarnation = ours.incarnation();
            contestedSince = null;
        }
        if (ours.confirmed()) {
            noteUrl(ours);
        } else if (ours.candidate() && (!ours.doubted() || ours.urls().contains(url()))) {
            consider(ours);
        }
    }

    /** Records that this node's URL leads to the original, if it does. */
    public void noteUrl() {
        noteUrl(coordinator.get(CoordinatorStatus::read));
    }

    private void noteUrl(CoordinatorStatus ours) {
        if (ours.confirmed() && !ours.urls().contains(url())) {
            coordinator.run(sql -> ours.addUrl(sql, url()));
        }
    }

    private String url() {
        return coordinator.endpoint().toString();
    }

    /** Objects to another database that wants to take over from this one. */
    public void defend() {
        Optional<String> question = challenge.open();
        if (question.isEmpty()) {
            return;
        }
        long witness = identity.witness().orElse(0L);
        CoordinatorStatus ours = coordinator.get(CoordinatorStatus::read);
        if (ours.confirmed()
                && !ours.isOlderTermThan(witness)
                && !question.get().startsWith(ours.incarnation() + "\n")) {
            challenge.objectTo(question.get());
        }
    }

    /** Stops the writes on a primary that was replaced and lives on. A new session goes where an application's would. */
    public void refuseIfSuperseded() {
        long witness = identity.witness().orElse(0L);
        try (Sql sql = coordinator.connect()) {
            CoordinatorStatus ours = CoordinatorStatus.read(sql);
            if (!ours.doubted() && ours.isOlderTermThan(witness)) {
                ours.refuse(sql, CoordinatorIdentity.LATER_WORK);
            }
        }
    }

    private void consider(CoordinatorStatus ours) {
        coordinator.run(sql -> ours.reachedBy(sql, registration.name()));
        try (Lease lease = LeaseTakenException.orElse(leases.take("succession of " + ours.incarnation()))) {
            Optional<String> rival = findRival(ours);
            if (rival.isPresent()) {
                yieldTo(rival.get(), ours);
            } else if (lease.seemsHeld()) {
                confirm(ours);
            }
        } catch (ShardlineException e) {
            // Each try logs in at other servers, so the next one should not follow at once.
            RetryPolicy.CONTENTION.pause(5);
            throw e;
        }
    }

    private Optional<String> findRival(CoordinatorStatus ours) {
        Optional<String> rival = primaries.find(ours);
        if (rival.isPresent() || allNodesReach(ours) || challenge.goesUnanswered(ours, () -> allNodesReach(ours))) {
            return rival;
        }
        return Optional.of("This coordinator is a copy: a node still serves the original");
    }

    private boolean allNodesReach(CoordinatorStatus ours) {
        return registration.areAllInStore(coordinator.get(sql -> ours.reachedBy(sql, registration.name())));
    }

    private void yieldTo(String rival, CoordinatorStatus ours) {
        Instant now = clock.instant();
        contestedSince = requireNonNullElse(contestedSince, now);
        // A coordinator that looks merely restarted takes writes, so it must be refused at once.
        if (ours.doubted() && now.isBefore(contestedSince.plus(OVERLAP))) {
            throw Kind.WRONG_IDENTITY.error(rival, "If this is a failover, it is confirmed when the old primary stops");
        }
        refuse(ours, rival);
    }

    private void confirm(CoordinatorStatus seen) {
        // The store is read first, for the reason given in CoordinatorIdentity.require.
        Optional<Long> stored = identity.witness();
        CoordinatorStatus ours = coordinator.get(CoordinatorStatus::read);
        if (ours.confirmed() || !ours.incarnation().equals(seen.incarnation())) {
            return;
        }
        if (stored.isEmpty() && ours.doubted()) {
            throw identity.wrongStore();
        }
        long witness = stored.orElse(0L);
        boolean takesOver = ours.doubted() || witness > ours.epoch();
        Optional<String> harm = takesOver ? findHarm(ours, witness) : Optional.empty();
        if (harm.isPresent()) {
            refuse(ours, harm.get());
        } else if (record(ours, takesOver, witness) && takesOver) {
            LOG.info("Confirmed the coordinator as the original: {}", ours.incarnation());
            identity.updateWitness();
        }
    }

    private Optional<String> findHarm(CoordinatorStatus ours, long witness) {
        if (ours.isOlderTermThan(witness)) {
            return Optional.of(CoordinatorIdentity.LATER_WORK);
        }
        return lossCheck
                .findHarm(witness > ours.epoch())
                .map(harm -> "This coordinator was rewound, and has lost work that cannot be done again: " + harm);
    }

    private boolean record(CoordinatorStatus ours, boolean takesOver, long witness) {
        return coordinator.transaction(sql -> {
            CoordinatorStatus now = CoordinatorStatus.lock(sql);
            if (now.confirmed() || !now.candidate() || !now.incarnation().equals(ours.incarnation())) {
                return false;
            }
            if (takesOver) {
                CoordinatorStatus.takeOver(sql, witness);
            } else {
                CoordinatorStatus.resume(sql);
            }
            return true;
        });
    }

    private void refuse(CoordinatorStatus ours, String reason) {
        coordinator.run(sql -> ours.refuse(sql, reason));
        LOG.warn("{}", reason);
    }
}
