package io.shardline.lifecycle.step;

import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.ShardlineException;
import java.util.Optional;

/** Another worker has the lease, or the shard has as many workers as it may. Worth waiting for. */
public final class Taken extends ShardlineException {
    private static final long serialVersionUID = 1L;

    public Taken() {
        super(Kind.BUSY, "Another worker is at it", "Try again", null);
    }

    public static Lease orElse(Optional<Lease> lease) {
        return lease.orElseThrow(Taken::new);
    }
}
