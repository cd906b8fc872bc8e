package io.shardline.lifecycle.cluster;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.support.ShardlineException;
import io.shardline.table.shard.ShardSettings;
import io.shardline.table.shard.Shards;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.postgresql.Driver;

/** Keeps the coordinator's foreign server and user mapping for each shard as the settings want them. */
public record ShardServers(Database coordinator, Shards shards, LiveSettings live) {
    /** The first minor release of each version in which rescans of an async Append are right. */
    private static final Map<Long, Long> ASYNC_FROM = Map.of(15L, 19L, 16L, 15L, 17L, 11L, 18L, 6L);

    public void update() {
        for (ShardSettings shard : live.shards()) {
            if (!shard.name().equals(Segment.LOCAL)) {
                coordinator.run(sql -> updateShard(sql, shard));
            }
        }
    }

    private void updateShard(Sql session, ShardSettings shard) {
        Endpoint endpoint = shard.endpoint();
        String server = Shards.serverOf(shard.name());
        Properties url = Driver.parseURL(endpoint.url(), null);
        if (url == null) {
            throw ShardlineException.Kind.BAD_INPUT.error(
                    "The url of shard " + shard.name() + " is not valid",
                    "Write it as jdbc:postgresql://host:5432/database");
        }
        Map<String, String> options = shardOptions(url, ForeignOptions.serverVersion(session));
        options.putAll(shard.serverOptions());
        Map<String, String> login = new TreeMap<>(
                Map.of("user", endpoint.user(), "password", endpoint.password().get()));
        login.compute("sslpassword", (name, none) -> url.getProperty(name));
        Map<String, String> present = ForeignOptions.ofServer(session, server);
        // During a rotation, a node that still has the old password must not put it back.
        boolean newLogin = !ForeignOptions.ofLogin(session, server).entrySet().containsAll(login.entrySet())
                && (present.isEmpty() || shards.whyDown(shard.name()).isEmpty());
        if (newLogin || !present.equals(withRoom(options, present))) {
            session.transaction(sql -> {
                ForeignOptions.lock(sql);
                sql.execute("CREATE SERVER IF NOT EXISTS " + ident(server) + " FOREIGN DATA WRAPPER postgres_fdw");
                ForeignOptions.setServer(sql, server, withRoom(options, ForeignOptions.ofServer(sql, server)));
                if (newLogin) {
                    ForeignOptions.setLogin(sql, server, login);
                }
                return true;
            });
        }
    }

    private static Map<String, String> shardOptions(Properties url, long version) {
        Map<String, String> options = new TreeMap<>(ForeignOptions.COMMON);
        Map.of("PGHOST", "host", "PGPORT", "port", "PGDBNAME", "dbname")
                .forEach((jdbc, libpq) -> options.compute(libpq, (key, none) -> url.getProperty(jdbc)));
        options.computeIfPresent("host", (key, hosts) -> hosts.replaceAll("[\\[\\]]", ""));
        options.putAll(TlsOptions.forShard(url, version));
        options.put("target_session_attrs", url.getProperty("PGHOST", "").contains(",") ? "primary" : "any");
        options.put("fetch_size", "2000");
        options.put("async_capable", Boolean.toString(version % 10000 >= ASYNC_FROM.getOrDefault(version / 10000, 0L)));
        return options;
    }

    /** Keeps what {@link ShardConnectionLimiter} has set. */
    private static Map<String, String> withRoom(Map<String, String> options, Map<String, String> present) {
        Map<String, String> all = new TreeMap<>(present);
        all.keySet().retainAll(ShardConnectionLimiter.OPTIONS);
        all.putAll(options);
        return all;
    }
}
