package io.shardline.lifecycle.cluster;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.WantedShard;
import io.shardline.support.ShardlineException;
import io.shardline.table.ManagedTable;
import io.shardline.table.shard.ShardSettings;
import io.shardline.table.shard.Shards;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells another address of a shard from the address of another database, such as its old primary. */
public final class ShardAddresses {
    private static final Logger LOG = LoggerFactory.getLogger(ShardAddresses.class);

    /** A name can come to mean another server, so no answer is kept for long. */
    private static final Duration VALID_FOR = Duration.ofSeconds(30);

    private final Database coordinator;
    private final Map<String, Comparison> lastByShard = new ConcurrentHashMap<>();

    private enum Destination {
        SAME,
        OTHER,
        UNKNOWN
    }

    private record Comparison(WantedShard wanted, String ownUrl, boolean same, long atNanos) {}

    public ShardAddresses(Database coordinator) {
        this.coordinator = coordinator;
    }

    /** How this node reaches the shard: by its own address only if that leads where the coordinator goes. */
    Endpoint endpointOf(WantedShard wanted, Optional<ShardSettings> own) {
        if (wanted.isLocal()) {
            return coordinator.endpoint();
        }
        return own.map(shard -> agree(wanted, shard) ? shard.endpoint() : wanted.reachedWith(shard.endpoint()))
                .orElseGet(() -> withLoginOfCoordinator(wanted));
    }

    boolean agree(WantedShard wanted, ShardSettings own) {
        if (WantedShard.of(own).address().equals(wanted.address())) {
            return true;
        }
        String url = own.endpoint().url();
        Optional<Comparison> last = Optional.ofNullable(lastByShard.get(own.name()))
                .filter(earlier ->
                        earlier.wanted().equals(wanted) && earlier.ownUrl().equals(url));
        if (last.isPresent() && System.nanoTime() - last.get().atNanos() < VALID_FOR.toNanos()) {
            return last.get().same();
        }
        Destination found = compare(wanted, own.endpoint());
        boolean same =
                found == Destination.UNKNOWN ? last.map(Comparison::same).orElse(false) : found == Destination.SAME;
        lastByShard.put(own.name(), new Comparison(wanted, url, same, System.nanoTime()));
        return same;
    }

    /** Whether a new address, such as localhost, leads this node to the present database and the coordinator elsewhere. */
    boolean worksOnlyHere(WantedShard present, WantedShard proposed, ShardSettings own) {
        return !present.address().equals(proposed.address())
                && compare(present, own.endpoint()) == Destination.SAME
                && compare(proposed, own.endpoint()) != Destination.SAME;
    }

    private Endpoint withLoginOfCoordinator(WantedShard wanted) {
        String server = Shards.serverOf(wanted.name());
        return new Endpoint(
                wanted.url(),
                wanted.user(),
                () -> coordinator
                        .get(sql -> ForeignOptions.ofLogin(sql, server))
                        .getOrDefault("password", ""));
    }

    /** Takes a lock through this node's address, and has the coordinator look for it through the wanted one. */
    private Destination compare(WantedShard wanted, Endpoint own) {
        int key = ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE);
        try (Database database = new Database("shard " + wanted.name(), own, 1);
                Sql direct = database.connect();
                Sql session = coordinator.connect()) {
            return direct.rehearse(here -> {
                here.execute("SELECT pg_advisory_xact_lock(?::integer, ?::integer)", key, key);
                String name = here.text("SELECT current_database()");
                return session.rehearse(sql -> seesLock(sql, wanted, own, name, key))
                        ? Destination.SAME
                        : Destination.OTHER;
            });
        } catch (ShardlineException e) {
            LOG.debug("Cannot compare the addresses of shard {}: {}", wanted.name(), e.reason());
            return Destination.UNKNOWN;
        }
    }

    /** The caller rolls back, so no other session ever sees these objects. */
    private static boolean seesLock(Sql sql, WantedShard wanted, Endpoint login, String database, int key) {
        String server = "shardline_probe_" + key;
        sql.execute("CREATE SERVER " + ident(server) + " FOREIGN DATA WRAPPER postgres_fdw");
        ForeignOptions.setServer(sql, server, ShardServers.optionsOf(sql, wanted));
        ForeignOptions.setLogin(sql, server, ShardServers.loginOf(login));
        sql.execute("""
                SET LOCAL statement_timeout = '3s';
                CREATE FOREIGN TABLE %1$s.%2$s_locks (locktype text, classid oid, objid oid)
                    SERVER %2$s OPTIONS (schema_name 'pg_catalog', table_name 'pg_locks');
                CREATE FOREIGN TABLE %1$s.%2$s_database (catalog_name text)
                    SERVER %2$s OPTIONS (schema_name 'information_schema', table_name 'information_schema_catalog_name')
                """.formatted(ManagedTable.DATA, server));
        return sql.test("""
                SELECT true FROM %1$s.%2$s_locks, %1$s.%2$s_database
                WHERE locktype = 'advisory' AND classid = %3$d AND objid = %3$d AND catalog_name = ?
                """.formatted(ManagedTable.DATA, server, key), database);
    }
}
