package io.shardline.lifecycle.cluster;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.support.ShardlineException.Kind;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BooleanSupplier;

/**
 * A question left in the store: does any node still serve another coordinator? Such a node writes its objection over it.
 * Unlike a heartbeat, this writes nothing while all is well.
 */
public record StoreChallenge(Site site) {
    /** How often a serving node looks. */
    public static final Duration POLL = Duration.ofSeconds(1);

    private static final Duration WAIT = POLL.multipliedBy(5);
    private static final String OBJECTION = "objection to ";

    /** Asks, and waits while anyone is left who could object. Only one node of a coordinator may do so at a time. */
    boolean goesUnanswered(CoordinatorStatus candidate, BooleanSupplier nobodyIsLeft) {
        String question = candidate.incarnation() + "\n" + UUID.randomUUID();
        site.store().write(key(), question);
        long deadline = System.nanoTime() + WAIT.toNanos();
        String found;
        do {
            TableLocks.backOff(4);
            found = site.store().read(key()).orElse("");
        } while (found.equals(question) && System.nanoTime() < deadline && !nobodyIsLeft.getAsBoolean());
        if (!found.equals(question) && !found.equals(OBJECTION + question)) {
            throw Kind.BUSY.error("Another coordinator asks too", "Try again");
        }
        site.store().delete(key());
        return found.equals(question);
    }

    /** The question that is open. It starts with the incarnation that asks. */
    Optional<String> open() {
        return site.store().read(key()).filter(text -> !text.startsWith(OBJECTION));
    }

    void objectTo(String question) {
        site.store().write(key(), OBJECTION + question);
    }

    private String key() {
        return site.installation() + "/challenge";
    }
}
