package io.shardline.gateway;

import io.shardline.catalog.CancelRequests;
import io.shardline.catalog.GatewayAccess;
import io.shardline.catalog.GatewayTls;
import io.shardline.catalog.sql.Database;
import io.shardline.gateway.wire.Peers;
import io.shardline.support.ShardlineException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hears from the other nodes through the catalog, since they need not be able to reach each other.
 *
 * @param cancelPool a second pool, since the statements that are to be cancelled may have used up the first
 */
record CatalogPeers(Database catalog, Database cancelPool, GatewayTls tls) implements Peers {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogPeers.class);

    /** Only the foreign server's owner can turn TLS off there, so nobody on the network can force this. */
    @Override
    public boolean allowPlaintext() {
        try {
            return tls == GatewayTls.OPTIONAL
                    || (tls == GatewayTls.SELF_SIGNED && catalog.get(GatewayAccess::usesPlaintext));
        } catch (ShardlineException e) {
            throw Gateway.cannotCheckLogin(e);
        }
    }

    /** Requests are stored one at a time, because they need no login and must not use up the coordinator's connections. */
    @Override
    public synchronized void passOnCancel(long key) {
        try {
            cancelPool.atomically(sql -> CancelRequests.add(sql, key));
        } catch (ShardlineException e) {
            LOG.warn("Cannot pass on a cancel request: {}", e.getMessage());
        }
    }

    @Override
    public Map<Long, Duration> cancelsFor(Set<Long> keys) {
        return cancelPool.get(sql -> CancelRequests.ages(sql, keys));
    }
}
