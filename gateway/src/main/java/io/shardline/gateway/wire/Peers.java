package io.shardline.gateway.wire;

import java.time.Duration;
import java.util.Map;
import java.util.Set;

/** What a server needs to know of the other nodes. By default there are none. */
public interface Peers {
    /** Whether a client may log in without TLS although this server has a certificate. */
    default boolean allowPlaintext() {
        return false;
    }

    /** Passes on a cancel request for a connection that this server does not have. */
    default void passOnCancel(long key) {}

    /** For each of these keys that another node got a cancel request for, how long ago that was. */
    default Map<Long, Duration> cancelsFor(Set<Long> keys) {
        return Map.of();
    }
}
