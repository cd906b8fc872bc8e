package io.shardline.lifecycle.cluster;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.support.RetryPolicy;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.archive.ArchiveStore;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BooleanSupplier;

/**
 * A question left in the store: does any node still serve another coordinator? Such a node writes its objection over it.
 * Unlike a heartbeat, this writes nothing while all is well.
 */
public record StoreChallenge(ArchiveStore store, String installation) {
    /** How often a serving node looks. */
    public static final Duration POLL = Duration.ofSeconds(1);

    private static final RetryPolicy WAIT =
            RetryPolicy.within(POLL.multipliedBy(5)).every(Duration.ofMillis(320));
    private static final String OBJECTION = "objection to ";

    /** Asks, and waits while anyone is left who could object. Only one node of a coordinator may do so at a time. */
    boolean goesUnanswered(CoordinatorStatus candidate, BooleanSupplier nobodyIsLeft) {
        String question = candidate.incarnation() + "\n" + UUID.randomUUID();
        store.write(key(), question);
        WAIT.pause(0);
        WAIT.await(() -> !read().equals(question) || nobodyIsLeft.getAsBoolean());
        String found = read();
        if (!found.equals(question) && !found.equals(OBJECTION + question)) {
            throw Kind.BUSY.error("Another coordinator asks too", "Try again");
        }
        store.delete(key());
        return found.equals(question);
    }

    /** The question that is open. It starts with the incarnation that asks. */
    Optional<String> open() {
        return store.read(key()).filter(text -> !text.startsWith(OBJECTION));
    }

    void objectTo(String question) {
        store.write(key(), OBJECTION + question);
    }

    private String read() {
        return store.read(key()).orElse("");
    }

    private String key() {
        return installation + "/challenge";
    }
}
