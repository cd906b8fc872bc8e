package io.shardline.catalog;

import io.shardline.catalog.Leases.Lease;
import io.shardline.support.ShardlineException;
import java.util.Optional;

/** Another worker has the lease, or the shard has as many workers as it may. Worth waiting for. */
public final class LeaseTakenException extends ShardlineException {
    private static final long serialVersionUID = 1L;

    public LeaseTakenException() {
        super(Kind.BUSY, "Another worker is at it", "Try again", null);
    }

    public static Lease orElse(Optional<Lease> lease) {
        return lease.orElseThrow(LeaseTakenException::new);
    }
}
