package io.shardline.table.shard;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/** The databases that hold hot partitions, by name. The coordinator is the shard named local. */
public final class Shards implements AutoCloseable {
    /** The size of a node's pool on each shard. */
    public static final int CONNECTIONS = 16;

    /** What must be equal for a shard to sort and compare text as the coordinator does. */
    private static final String LOCALE = """
            SELECT concat_ws(', ', pg_encoding_to_char(encoding), 'provider ' || datlocprovider::text, 'ctype ' || datctype,
                             'collation ' || coalesce(d.row ->> 'datlocale', d.row ->> 'daticulocale', datcollate),
                             d.row ->> 'daticurules')
            FROM pg_database, to_jsonb(pg_database) d (row) WHERE datname = current_database()
            """;

    /** How long a replaced pool stays open for the work that still holds it. */
    private static final Duration GRACE = Duration.ofMinutes(10);

    private final Map<String, Supplier<String>> passwords = new ConcurrentHashMap<>();
    private final Map<Database, Long> retiredAtNanos = new HashMap<>();
    private volatile Map<String, Database> databases;
    private final Database coordinator;
    private final String schema;
    private final Set<Database> prepared = ConcurrentHashMap.newKeySet();

    public Shards(Database coordinator, List<ShardSettings> shards, String installation) {
        this.coordinator = coordinator;
        this.schema = "shardline_" + installation;
        databases = Map.of(Segment.LOCAL, coordinator);
        update(shards);
    }

    /** Adds, re-points and retires pools. Work that has a connection keeps it, and a new password needs no new pool. */
    public synchronized void update(List<ShardSettings> shards) {
        Map<String, Database> next = new LinkedHashMap<>(Map.of(Segment.LOCAL, coordinator));
        shards.forEach(shard -> next.computeIfAbsent(shard.name(), name -> poolFor(name, shard.endpoint())));
        Collection<Database> previous = databases.values();
        databases = next;
        for (Database database : previous) {
            if (!next.containsValue(database)) {
                retiredAtNanos.put(database, System.nanoTime());
                poolOf(database).softEvictConnections();
            }
        }
    }

    /** Closes the replaced pools that have had their grace and lend no connection. */
    public synchronized void closeRetired() {
        Map.copyOf(retiredAtNanos).forEach((database, since) -> {
            if (System.nanoTime() - since > GRACE.toNanos() && poolOf(database).getActiveConnections() == 0) {
                retiredAtNanos.remove(database);
                prepared.remove(database);
                database.close();
            }
        });
    }

    private Database poolFor(String shard, Endpoint wanted) {
        passwords.put(shard, wanted.password());
        Database present = databases.get(shard);
        if (present != null
                && present.endpoint().url().equals(wanted.url())
                && present.endpoint().user().equals(wanted.user())) {
            return present;
        }
        Supplier<String> latestPassword =
                () -> passwords.getOrDefault(shard, wanted.password()).get();
        return new Database("shard " + shard, new Endpoint(wanted.url(), wanted.user(), latestPassword), CONNECTIONS);
    }

    private static HikariPoolMXBean poolOf(Database database) {
        return ((HikariDataSource) database.dataSource()).getHikariPoolMXBean();
    }

    /** Local first. */
    public List<String> names() {
        return List.copyOf(databases.keySet());
    }

    public Database get(String shard) {
        Database database = databases.get(shard);
        if (database == null) {
            throw Kind.BAD_INPUT.error("No shard is named " + shard, "The shards are " + String.join(", ", names()));
        }
        return database;
    }

    /** The schema that holds our tables there. Coordinators that share a shard each have their own. */
    public String schemaOn(String shard) {
        return shard.equals(Segment.LOCAL) ? ManagedTable.DATA : schema;
    }

    /** The coordinator's foreign server for a shard, unquoted. */
    public static String serverOf(String shard) {
        return "shardline_shard_" + shard;
    }

    /** The database, once it is known to be fit and has our schema. */
    public Database ready(String shard) {
        Database database = get(shard);
        if (!prepared.contains(database)) {
            try (Sql sql = database.connect()) {
                requireFit(shard, sql);
                sql.transaction(setup -> setup.execute("""
                        SELECT pg_advisory_xact_lock(hashtext('shardline shard'));
                        CREATE SCHEMA IF NOT EXISTS %1$s;
                        CREATE OR REPLACE FUNCTION %1$s.note_write() RETURNS trigger
                        LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
                        AS $$ BEGIN PERFORM nextval(TG_ARGV[0]); RETURN NEW; END $$;
                        REVOKE ALL ON FUNCTION %1$s.note_write() FROM PUBLIC
                        """.formatted(schemaOn(shard))));
            }
            prepared.add(database);
        }
        return database;
    }

    /** Throws if the shard would answer differently from the coordinator, or we could not write there. */
    public void requireFit(String shard, Sql onShard) {
        String theirs = onShard.text(LOCALE);
        String ours = coordinator.get(sql -> sql.text(LOCALE));
        if (!normal(theirs).equals(normal(ours))) {
            throw Kind.REFUSED.error(
                    "Shard %s has the locale (%s), but the coordinator has (%s)".formatted(shard, theirs, ours),
                    "Create the shard's database with the coordinator's encoding and collation");
        }
        if (!onShard.test("SELECT has_database_privilege(current_database(), 'CREATE')")) {
            throw Kind.REFUSED.error(
                    "Our role may not create schemas on shard " + shard,
                    onShard.text(
                            "SELECT format('Run there: GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user)"));
        }
    }

    /** The shards that do not take writes now, each with the reason. */
    public Map<String, String> down() {
        Map<String, String> down = new TreeMap<>();
        names().stream().skip(1).forEach(shard -> whyDown(shard).ifPresent(reason -> down.put(shard, reason)));
        return down;
    }

    public static void requireUp(String shard, Map<String, String> down) {
        String reason = down.get(shard);
        if (reason != null) {
            throw Kind.UNAVAILABLE.error(reason, "");
        }
    }

    /** Asks in a new session, so that it also shows whether others could log in. */
    public Optional<String> whyDown(String shard) {
        return whyDown(shard, Database::connect);
    }

    /** Whether our own work could go there now. It spares the login where it can. */
    public Optional<String> whyUnusable(String shard) {
        return whyDown(shard, Database::borrowOrConnect);
    }

    private Optional<String> whyDown(String shard, Function<Database, Sql> session) {
        try (Sql sql = session.apply(get(shard))) {
            return sql.test("SELECT pg_is_in_recovery()")
                    ? Optional.of("Shard " + shard + " is a standby")
                    : Optional.empty();
        } catch (ShardlineException e) {
            return Optional.of(e.getMessage());
        }
    }

    /** Takes en_US.UTF-8 and en_US.utf8 as one. */
    private static String normal(String locale) {
        return locale.toLowerCase(Locale.ROOT).replace("utf-8", "utf8");
    }

    @Override
    public synchronized void close() {
        retiredAtNanos.keySet().forEach(Database::close);
        databases.values().stream().skip(1).forEach(Database::close);
    }
}
