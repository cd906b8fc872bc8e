package io.shardline.lifecycle.cluster;

import static java.util.Objects.requireNonNullElse;

import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.Standing;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Locks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.step.Taken;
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
final class Succession {
    private static final Logger LOG = LoggerFactory.getLogger(Succession.class);

    /** An old primary may outlive a promotion by this much. What has stood beside it for longer is a copy for good. */
    private static final Duration OVERLAP = Duration.ofSeconds(20);

    private final Site site;
    private final Presence presence;
    private final Identity identity;
    private final Challenge challenge;
    private String incarnation = "";
    private @Nullable Instant contestedSince;

    Succession(Site site, Presence presence) {
        this.site = site;
        this.presence = presence;
        identity = new Identity(site);
        challenge = new Challenge(site);
    }

    /** Does what the coordinator's standing calls for. Throws the reason if it cannot be confirmed yet. */
    synchronized void attend() {
        Standing ours = site.coordinator().get(Standing::read);
        if (!ours.incarnation().equals(incarnation)) {
            // A successor may have missed this node's latest entry.
            presence.publishAgain();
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
    void noteUrl() {
        noteUrl(site.coordinator().get(Standing::read));
    }

    private void noteUrl(Standing ours) {
        if (ours.confirmed() && !ours.urls().contains(url())) {
            site.coordinator().run(sql -> ours.addUrl(sql, url()));
        }
    }

    private String url() {
        return site.coordinator().endpoint().toString();
    }

    /** Objects to another database that wants to take over from this one. */
    void defend() {
        Optional<String> question = challenge.open();
        if (question.isEmpty()) {
            return;
        }
        long witness = identity.witness().orElse(0L);
        Standing ours = site.coordinator().get(Standing::read);
        if (ours.confirmed()
                && !ours.isOlderTermThan(witness)
                && !question.get().startsWith(ours.incarnation() + "\n")) {
            challenge.objectTo(question.get());
        }
    }

    /** Stops the writes on a primary that was replaced and lives on. A new session goes where an application's would. */
    void refuseIfSuperseded() {
        long witness = identity.witness().orElse(0L);
        try (Sql sql = site.coordinator().connect()) {
            Standing ours = Standing.read(sql);
            if (!ours.doubted() && ours.isOlderTermThan(witness)) {
                ours.refuse(sql, Identity.LATER_WORK);
            }
        }
    }

    private void consider(Standing ours) {
        site.coordinator().run(sql -> ours.reachedBy(sql, site.node()));
        try (Lease lease = Taken.orElse(site.leases().take("succession of " + ours.incarnation()))) {
            Optional<String> rival = findRival(ours);
            if (rival.isPresent()) {
                yieldTo(rival.get(), ours);
            } else if (lease.seemsHeld()) {
                confirm(ours);
            }
        } catch (ShardlineException e) {
            // Each try logs in at other servers.
            Locks.backOff(5);
            throw e;
        }
    }

    private Optional<String> findRival(Standing ours) {
        Optional<String> rival = new Rivals(site).find(ours);
        if (rival.isPresent() || allNodesReach(ours) || challenge.goesUnanswered(ours, () -> allNodesReach(ours))) {
            return rival;
        }
        return Optional.of("This coordinator is a copy: a node still serves the original");
    }

    private boolean allNodesReach(Standing ours) {
        return presence.areAllInStore(site.coordinator().get(sql -> ours.reachedBy(sql, site.node())));
    }

    private void yieldTo(String rival, Standing ours) {
        Instant now = site.clock().instant();
        contestedSince = requireNonNullElse(contestedSince, now);
        // One that looks merely restarted takes writes, so it cannot be left to wait.
        if (ours.doubted() && now.isBefore(contestedSince.plus(OVERLAP))) {
            throw Kind.WRONG_IDENTITY.error(rival, "If this is a failover, it is confirmed when the old primary stops");
        }
        refuse(ours, rival);
    }

    private void confirm(Standing seen) {
        // The store first, as in Identity.require.
        Optional<Long> stored = identity.witness();
        Standing ours = site.coordinator().get(Standing::read);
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

    private Optional<String> findHarm(Standing ours, long witness) {
        if (ours.isOlderTermThan(witness)) {
            return Optional.of(Identity.LATER_WORK);
        }
        return new LostWork(site)
                .findHarm(witness > ours.epoch())
                .map(harm -> "This coordinator was rewound, and has lost work that cannot be done again: " + harm);
    }

    private boolean record(Standing ours, boolean takesOver, long witness) {
        return site.coordinator().transaction(sql -> {
            Standing now = Standing.lock(sql);
            if (now.confirmed() || !now.candidate() || !now.incarnation().equals(ours.incarnation())) {
                return false;
            }
            if (takesOver) {
                Standing.takeOver(sql, witness);
            } else {
                Standing.resume(sql);
            }
            return true;
        });
    }

    private void refuse(Standing ours, String reason) {
        site.coordinator().run(sql -> ours.refuse(sql, reason));
        LOG.warn("{}", reason);
    }
}
