package io.shardline.lifecycle.cluster;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.NodeRow;
import io.shardline.catalog.SettingsVersions;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.WantedSettings;
import io.shardline.lifecycle.config.WantedShard;
import io.shardline.table.shard.Shards;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import org.postgresql.Driver;

/** Keeps the coordinator's foreign server and user mapping for each shard as the settings want them. */
public record ShardServers(Database coordinator, Shards shards, LiveSettings live) {
    /** The first minor release of each version in which rescans of an async Append are right. */
    private static final Map<Long, Long> ASYNC_FROM = Map.of(15L, 19L, 16L, 15L, 17L, 11L, 18L, 6L);

    public void update() {
        coordinator.run(sql -> wanted(sql).forEach(shard -> update(sql, shard)));
    }

    /** Before a node has published, a command's own file counts, except for the servers that an earlier release's nodes keep. */
    private List<WantedShard> wanted(Sql sql) {
        Optional<WantedSettings> published =
                SettingsVersions.SETTINGS.inForce(sql).map(version -> WantedSettings.from(version.content()));
        boolean keptByOthers =
                published.isEmpty() && NodeRow.live(sql).stream().anyMatch(node -> node.gatewayHost() != null);
        return published.orElseGet(() -> WantedSettings.of(live.own())).shards().stream()
                .filter(shard -> !shard.isLocal())
                .filter(shard -> !keptByOthers
                        || ForeignOptions.ofServer(sql, Shards.serverOf(shard.name()))
                                .isEmpty())
                .toList();
    }

    private void update(Sql session, WantedShard shard) {
        String server = Shards.serverOf(shard.name());
        Map<String, String> options = optionsOf(session, shard);
        Map<String, String> present = ForeignOptions.ofServer(session, server);
        Optional<Map<String, String>> login = newLogin(session, shard);
        if (login.isEmpty() && present.equals(withRoom(options, present))) {
            return;
        }
        session.transaction(sql -> {
            ForeignOptions.lock(sql);
            // Versions are published under the same lock, so one that came meanwhile is seen here and not undone.
            if (wanted(sql).contains(shard)) {
                sql.execute("CREATE SERVER IF NOT EXISTS " + ident(server) + " FOREIGN DATA WRAPPER postgres_fdw");
                ForeignOptions.setServer(sql, server, withRoom(options, ForeignOptions.ofServer(sql, server)));
                login.ifPresent(changed -> ForeignOptions.setLogin(sql, server, changed));
            }
            return true;
        });
    }

    /** A login replaces another only if it is the wanted user's and works, so that an old password cannot come back. */
    private Optional<Map<String, String>> newLogin(Sql sql, WantedShard shard) {
        Map<String, String> present = ForeignOptions.ofLogin(sql, Shards.serverOf(shard.name()));
        return live.own().shards().stream()
                .filter(own -> own.name().equals(shard.name()))
                .map(own -> loginOf(own.endpoint()))
                .filter(login -> !present.entrySet().containsAll(login.entrySet()))
                .filter(login -> present.isEmpty()
                        || (shard.user().equals(login.get("user"))
                                && shards.whyDown(shard.name()).isEmpty()))
                .findFirst();
    }

    static Map<String, String> loginOf(Endpoint endpoint) {
        Properties url = parse(endpoint.url());
        Map<String, String> login = new TreeMap<>(
                Map.of("user", endpoint.user(), "password", endpoint.password().get()));
        login.compute("sslpassword", (name, none) -> url.getProperty(name));
        return login;
    }

    static Map<String, String> optionsOf(Sql sql, WantedShard shard) {
        Map<String, String> options = shardOptions(parse(shard.url()), ForeignOptions.serverVersion(sql));
        options.putAll(shard.serverOptions());
        return options;
    }

    private static Properties parse(String url) {
        return Objects.requireNonNull(Driver.parseURL(url, null));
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
