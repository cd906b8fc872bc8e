package io.shardline.lifecycle.cluster;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.GatewayAccess;
import io.shardline.catalog.GatewayTls;
import io.shardline.catalog.Installation;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.support.ShardlineException;
import io.shardline.table.archive.ArchiveRun;
import io.shardline.table.shard.ShardSettings;
import io.shardline.table.shard.Shards;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.TreeMap;
import java.util.UUID;
import org.postgresql.Driver;

/** Keeps the coordinator's foreign servers and user mappings what the configuration and the live nodes say. */
public record ForeignServers(Site site) {
    public static final String GATEWAY_USER = "shardline";

    /**
     * A host that has gone silent must fail a query soon, and not hang it. The application name tells a server which
     * session of the coordinator a connection works for.
     */
    private static final Map<String, String> COMMON = Map.of(
            "application_name",
            "shardline_fdw %c",
            "connect_timeout",
            "2",
            "tcp_user_timeout",
            "4000",
            "keepalives_idle",
            "2",
            "keepalives_interval",
            "1",
            "keepalives_count",
            "3",
            "batch_size",
            "100",
            "fdw_tuple_cost",
            "0.05");

    /** The first minor release of each version in which rescans of an async Append are right. */
    private static final Map<Long, Long> ASYNC_FROM = Map.of(15L, 19L, 16L, 15L, 17L, 11L, 18L, 6L);

    public void updateShards() {
        for (ShardSettings shard : site.live().shards()) {
            if (!shard.name().equals(Segment.LOCAL)) {
                site.coordinator().run(sql -> updateShard(sql, shard));
            }
        }
    }

    /** Says how this node's gateway encrypts. Other nodes must know that before they see it listed. */
    public void declareTls() {
        site.coordinator().run(this::declareTls);
    }

    /** While no node serves, the last list stays. */
    public void updateGateway() {
        site.coordinator().atomically(sql -> {
            ForeignOptions.lock(sql);
            declareTls(sql);
            Installation installation = Installation.read(sql);
            List<NodeRow> nodes = gateways(sql);
            if (installation.cutOff() || nodes.isEmpty()) {
                return;
            }
            List<GatewayTls> tls = GatewayAccess.tlsOf(sql, nodes);
            Map<String, String> present = ForeignOptions.ofServer(sql, ArchiveRun.SERVER);
            // A node of the earlier release may have no TLS, and would undo our options and our password every second.
            boolean upgrading = tls.contains(GatewayTls.UNDECLARED);
            Map<String, String> options = new TreeMap<>(upgrading ? present : gatewayOptions(sql, installation, tls));
            options.put("host", nodes.stream().map(NodeRow::gatewayHost).collect(joining(",")));
            options.put(
                    "port",
                    nodes.stream()
                            .map(node -> Integer.toString(node.gatewayPort()))
                            .collect(joining(",")));
            options.putAll(site.settings().gateway().serverOptions());
            if (startsEncrypting(present, options)) {
                GatewayAccess.noteEncryption(sql);
            }
            ForeignOptions.setServer(sql, ArchiveRun.SERVER, options);
            if (!upgrading && needsPassword(sql)) {
                rotate(sql);
            }
        });
    }

    /** The gateway also takes the previous password for a while, so no connection fails meanwhile. */
    public void rotateGatewayPassword() {
        site.coordinator().atomically(sql -> {
            ForeignOptions.lock(sql);
            if (GatewayAccess.tlsOf(sql, gateways(sql)).contains(GatewayTls.UNDECLARED)) {
                throw ShardlineException.Kind.REFUSED.error(
                        "A node of an earlier release still serves, and would put the old password back",
                        "Upgrade it; the password then changes by itself");
            }
            if (Installation.read(sql).cutOff()) {
                throw ShardlineException.Kind.WRONG_IDENTITY.error(
                        "This coordinator is a clone that was cut off from the gateway",
                        "Point the command at the original");
            }
            rotate(sql);
        });
    }

    private void declareTls(Sql sql) {
        GatewayAccess.declareTls(sql, site.node(), site.settings().gateway().encryption());
    }

    private static List<NodeRow> gateways(Sql sql) {
        return NodeRow.live(sql).stream()
                .filter(node -> node.gatewayHost() != null)
                .toList();
    }

    private Map<String, String> gatewayOptions(Sql sql, Installation installation, List<GatewayTls> tls) {
        Map<String, String> options = new TreeMap<>(COMMON);
        options.put("dbname", installation.id());
        // The first TLS login of a busy node can take seconds.
        options.put("connect_timeout", "5");
        options.put("fetch_size", "4000");
        options.put("gssencmode", "disable");
        options.putAll(TlsOptions.forGateways(tls, site.settings().gateway().serverOptions()));
        if (version(sql) >= 160000) {
            options.put("load_balance_hosts", "random");
        }
        return options;
    }

    /** Whether logins without TLS may be on their way to gateways that are about to refuse them. */
    private static boolean startsEncrypting(Map<String, String> present, Map<String, String> wanted) {
        return "disable".equals(present.get("sslmode"))
                && !"disable".equals(wanted.get("sslmode"))
                && Objects.equals(present.get("port"), wanted.get("port"));
    }

    private static boolean needsPassword(Sql sql) {
        return GatewayAccess.password(sql)
                .map(GatewayAccess.exposedPassword(sql)::equals)
                .orElse(true);
    }

    private static void rotate(Sql transaction) {
        GatewayAccess.noteRotation(
                transaction, GatewayAccess.password(transaction).orElse(null));
        ForeignOptions.setLogin(
                transaction,
                ArchiveRun.SERVER,
                Map.of("user", GATEWAY_USER, "password", UUID.randomUUID().toString()));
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
        Map<String, String> options = shardOptions(url, version(session));
        options.putAll(shard.serverOptions());
        Map<String, String> login = new TreeMap<>(
                Map.of("user", endpoint.user(), "password", endpoint.password().get()));
        login.compute("sslpassword", (name, none) -> url.getProperty(name));
        Map<String, String> present = ForeignOptions.ofServer(session, server);
        // During a rotation, a node that still has the old password must not put it back.
        boolean newLogin = !ForeignOptions.ofLogin(session, server).entrySet().containsAll(login.entrySet())
                && (present.isEmpty() || site.shards().whyDown(shard.name()).isEmpty());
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
        Map<String, String> options = new TreeMap<>(COMMON);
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

    private static long version(Sql sql) {
        return sql.number("SELECT current_setting('server_version_num')");
    }
}
