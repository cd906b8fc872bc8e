package io.shardline.catalog;

import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.sql.Sql;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;

/** Cancel requests on their way from the node that got them to the node that has the statement. */
public final class CancelRequests {
    private static final int SLOTS = 4096;

    private CancelRequests() {}

    /** Only a hash is stored, since the key itself would let a reader cancel that connection's statements. */
    public static void add(Sql transaction, long key) {
        transaction.execute("""
                SET LOCAL synchronous_commit = off;
                INSERT INTO shardline.cancel_request VALUES (?, sha256(int8send(?)), clock_timestamp())
                ON CONFLICT (slot) DO UPDATE SET key_hash = excluded.key_hash, received_at = excluded.received_at
                """, Math.floorMod(key, SLOTS), key);
    }

    /** For each of these keys that has a request, how long ago the last one came. */
    public static Map<Long, Duration> ages(Sql sql, Collection<Long> keys) {
        return sql
                .list(
                        """
                SELECT key, (extract(epoch FROM clock_timestamp() - received_at) * 1e9)::bigint AS nanos
                FROM unnest(?::bigint[]) key JOIN shardline.cancel_request ON slot = key % ? AND key_hash = sha256(int8send(key))
                """,
                        row -> Map.entry(row.number("key"), Duration.ofNanos(row.number("nanos"))),
                        keys.stream().mapToLong(Long::longValue).toArray(),
                        SLOTS)
                .stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }
}
