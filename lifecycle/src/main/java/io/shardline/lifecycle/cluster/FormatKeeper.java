package io.shardline.lifecycle.cluster;

import io.shardline.catalog.FormatGate;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's side of the {@link FormatGate}: it opens the gate when it can, and notices when the gate has left it behind. */
public final class FormatKeeper {
    private static final Logger LOG = LoggerFactory.getLogger(FormatKeeper.class);

    private final Database coordinator;
    private final DurableSteps durable;
    private final CompletableFuture<Void> outdated = new CompletableFuture<>();

    public FormatKeeper(Database coordinator, DurableSteps durable) {
        this.coordinator = coordinator;
        this.durable = durable;
    }

    /** Does nothing while an earlier release's node lives, or a transaction is in the way. */
    public void openIfPossible() {
        if (coordinator.get(
                sql -> FormatGate.isOpen(sql) || !FormatGate.heldShutBy(sql).isEmpty())) {
            return;
        }
        try {
            durable.change("open format gate", coordinator, FormatGate::open);
        } catch (ShardlineException e) {
            if (!TableLocks.isLockFailure(e)) {
                throw e;
            }
            LOG.debug("The format gate stays shut for now", e);
        }
    }

    /** The action runs once, when {@link #check} first finds a format that this release does not know. */
    public void whenOutdated(Runnable action) {
        var unused = outdated.thenRun(action);
    }

    public void check() {
        try {
            coordinator.run(FormatGate::requireKnown);
        } catch (ShardlineException e) {
            if (e.kind() == Kind.REFUSED && !outdated.isDone()) {
                LOG.error("This node stops serving and running jobs: {}", e.getMessage());
                outdated.complete(null);
            }
            throw e;
        }
    }
}
