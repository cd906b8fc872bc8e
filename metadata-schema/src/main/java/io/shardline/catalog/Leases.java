package io.shardline.catalog;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** This node's leases: exclusive claims that lapse, on the database's clock, unless renewed. */
public final class Leases {
    private final Database coordinator;
    private final String holder;
    private final Duration length;
    private final Set<Long> held = ConcurrentHashMap.newKeySet();

    public Leases(Database coordinator, String holder, Duration length) {
        this.coordinator = coordinator;
        this.holder = holder;
        this.length = length;
    }

    /** Empty if the resource is taken. */
    public Optional<Lease> take(String resource) {
        return take(resource, sql -> insert(sql, resource, null));
    }

    /** Empty if the resource is taken, or if {@code shardLimit} leases are held on that shard. */
    public Optional<Lease> take(String resource, String shard, int shardLimit) {
        return take(resource, sql -> hasRoom(sql, shard, shardLimit) ? insert(sql, resource, shard) : Optional.empty());
    }

    private Optional<Lease> take(String resource, Function<Sql, Optional<Long>> claim) {
        Optional<Long> token = coordinator.transaction(claim);
        token.ifPresent(held::add);
        return token.map(taken -> new Lease(resource, taken));
    }

    private static boolean hasRoom(Sql transaction, String shard, int limit) {
        transaction.execute("SELECT pg_advisory_xact_lock(hashtext('shardline leases'), hashtext(?))", shard);
        return transaction.number("SELECT count(*) FROM shardline.lease WHERE shard = ? AND expires_at > now()", shard)
                < limit;
    }

    /** A lease that a crash undoes only fences its holder off, so it need not wait for the disk. */
    private Optional<Long> insert(Sql transaction, String resource, @Nullable String shard) {
        return transaction.first("""
                INSERT INTO shardline.lease AS l (resource, holder, shard, expires_at) VALUES (?, ?, ?, now() + ?::interval)
                ON CONFLICT (resource) DO UPDATE
                SET token = excluded.token, holder = excluded.holder, shard = excluded.shard, expires_at = excluded.expires_at
                WHERE l.expires_at <= now()
                RETURNING token,
                """ + Sql.WITHOUT_SYNC, row -> row.number("token"), resource, holder, shard, length);
    }

    /** The tokens of all nodes' leases that have not lapsed. */
    public static long[] liveTokens(Sql sql) {
        return sql
                .list("SELECT token FROM shardline.lease WHERE expires_at > now()", row -> row.number("token"))
                .stream()
                .mapToLong(Long::longValue)
                .toArray();
    }

    /** Extends what is still ours. A lapsed lease stays lapsed. */
    public void renew() {
        long[] tokens = held.stream().mapToLong(Long::longValue).toArray();
        Set<Long> renewed =
                Set.copyOf(coordinator.get(sql -> sql.list("""
                UPDATE shardline.lease SET expires_at = now() + ?::interval
                WHERE token = ANY (?) AND holder = ? AND expires_at > now() RETURNING token
                """, row -> row.number("token"), length, tokens, holder)));
        Arrays.stream(tokens).filter(token -> !renewed.contains(token)).forEach(held::remove);
    }

    /** A claim on one resource. */
    public final class Lease implements AutoCloseable {
        private final String resource;
        private final long token;

        private Lease(String resource, long token) {
            this.resource = resource;
            this.token = token;
        }

        public long token() {
            return token;
        }

        /** Whether the last renewal kept the lease. Use this to give up early, and {@link #fence} to commit work. */
        public boolean seemsHeld() {
            return held.contains(token);
        }

        /**
         * Fails unless the lease is ours, and keeps anyone from taking it until the transaction ends. A lease in a copy
         * of the coordinator counts for nothing.
         */
        public void fence(Sql transaction) {
            if (!transaction.test("""
                    SELECT shardline.doubt() IS NULL FROM shardline.lease
                    WHERE resource = ? AND token = ? AND holder = ? AND expires_at > clock_timestamp() FOR KEY SHARE
                    """, resource, token, holder)) {
                throw lost();
            }
        }

        public ShardlineException lost() {
            return ShardlineException.Kind.BUSY.error(
                    "The lease on " + resource + " has lapsed", "Another node takes the work over");
        }

        @Override
        public void close() {
            held.remove(token);
            coordinator.run(sql -> sql.execute(
                    "DELETE FROM shardline.lease WHERE resource = ? AND token = ? AND holder = ? RETURNING "
                            + Sql.WITHOUT_SYNC,
                    resource,
                    token,
                    holder));
        }
    }
}
