package io.shardline.lifecycle.cluster;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.Installation;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.Segment;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.archive.Run;
import io.shardline.lifecycle.config.ShardSettings;
import io.shardline.lifecycle.shard.Shards;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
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
        for (ShardSettings shard : site.settings().shards()) {
            if (!shard.name().equals(Segment.LOCAL)) {
                site.coordinator().run(sql -> updateShard(sql, shard));
            }
        }
    }

    /** While no node serves, the last list stays. */
    public void updateGateway() {
        site.coordinator().atomically(sql -> {
            serialize(sql);
            Installation installation = Installation.read(sql);
            List<NodeRow> nodes = NodeRow.live(sql).stream()
                    .filter(node -> node.gatewayHost() != null)
                    .toList();
            if (installation.cutOff() || nodes.isEmpty()) {
                return;
            }
            Map<String, String> options = new TreeMap<>(COMMON);
            options.put("host", nodes.stream().map(NodeRow::gatewayHost).collect(joining(",")));
            options.put(
                    "port",
                    nodes.stream()
                            .map(node -> Integer.toString(node.gatewayPort()))
                            .collect(joining(",")));
            options.put("dbname", installation.id());
            options.put("fetch_size", "4000");
            options.put("gssencmode", "disable");
            options.put("sslmode", site.settings().gateway().tls() == null ? "disable" : "require");
            if (version(sql) >= 160000) {
                options.put("load_balance_hosts", "random");
            }
            options.putAll(site.settings().gateway().serverOptions());
            setOptions(sql, Run.SERVER, options);
            if (!hasLogin(sql, Run.SERVER, GATEWAY_USER, installation.gatewayPassword())) {
                setLogin(sql, Run.SERVER, GATEWAY_USER, installation.gatewayPassword());
            }
        });
    }

    /** The gateway also takes the previous password, so no connection fails meanwhile. */
    public void rotateGatewayPassword() {
        site.coordinator().atomically(sql -> {
            serialize(sql);
            setLogin(sql, Run.SERVER, GATEWAY_USER, sql.text("""
                    UPDATE shardline.installation SET previous_gateway_password = gateway_password, gateway_password = gen_random_uuid()::text
                    RETURNING gateway_password
                    """));
        });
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
        Map<String, String> options = new TreeMap<>(COMMON);
        Map.of("PGHOST", "host", "PGPORT", "port", "PGDBNAME", "dbname", "sslmode", "sslmode")
                .forEach((jdbc, libpq) -> options.compute(libpq, (key, none) -> url.getProperty(jdbc)));
        options.computeIfPresent("host", (key, hosts) -> hosts.replaceAll("[\\[\\]]", ""));
        options.put("target_session_attrs", url.getProperty("PGHOST", "").contains(",") ? "primary" : "any");
        options.put("fetch_size", "2000");
        long version = version(session);
        options.put("async_capable", Boolean.toString(version % 10000 >= ASYNC_FROM.getOrDefault(version / 10000, 0L)));
        options.putAll(shard.serverOptions());
        String password = endpoint.password().get();
        // During a rotation, a node that still has the old password must not put it back.
        boolean newLogin = !hasLogin(session, server, endpoint.user(), password)
                && (optionsOf(session, server).isEmpty()
                        || site.shards().whyDown(shard.name()).isEmpty());
        if (newLogin || !optionsOf(session, server).equals(options)) {
            session.transaction(sql -> {
                serialize(sql);
                sql.execute("CREATE SERVER IF NOT EXISTS " + ident(server) + " FOREIGN DATA WRAPPER postgres_fdw");
                setOptions(sql, server, options);
                if (newLogin) {
                    setLogin(sql, server, endpoint.user(), password);
                }
                return true;
            });
        }
    }

    /** Only what differs, because any change makes every session reconnect and plan again. */
    private static void setOptions(Sql sql, String server, Map<String, String> wanted) {
        Map<String, String> present = optionsOf(sql, server);
        List<String> changes = new ArrayList<>();
        present.keySet().stream()
                .filter(name -> !wanted.containsKey(name))
                .forEach(name -> changes.add("DROP " + ident(name)));
        wanted.forEach((name, value) -> {
            if (!value.equals(present.get(name))) {
                changes.add((present.containsKey(name) ? "SET " : "ADD ") + ident(name) + " " + literal(value));
            }
        });
        if (!changes.isEmpty()) {
            sql.execute("ALTER SERVER " + ident(server) + " OPTIONS (" + String.join(", ", changes) + ")");
        }
    }

    private static Map<String, String> optionsOf(Sql sql, String server) {
        return sql
                .list(
                        "SELECT option_name, option_value FROM pg_foreign_server, pg_options_to_table(srvoptions) WHERE srvname = ?",
                        row -> Map.entry(row.text("option_name"), row.text("option_value")),
                        server)
                .stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    private static boolean hasLogin(Sql sql, String server, String user, String password) {
        return sql.texts("SELECT unnest(umoptions) FROM pg_user_mappings WHERE srvname = ? AND umuser = 0", server)
                .containsAll(List.of("user=" + user, "password=" + password));
    }

    /** For PUBLIC, so that grants on the root are all that a role needs. The password stays out of the statement's text. */
    private static void setLogin(Sql transaction, String server, String user, String password) {
        transaction.execute(
                "SELECT set_config('shardline.server', ?, true), set_config('shardline.login', ?, true), set_config('shardline.secret', ?, true)",
                server,
                user,
                password);
        transaction.execute("""
                DO $$ DECLARE
                    server text := current_setting('shardline.server');
                BEGIN
                    EXECUTE format(CASE WHEN EXISTS (SELECT FROM pg_user_mappings WHERE srvname = server AND umuser = 0)
                                        THEN 'ALTER USER MAPPING FOR PUBLIC SERVER %I OPTIONS (SET user %L, SET password %L)'
                                        ELSE 'CREATE USER MAPPING FOR PUBLIC SERVER %I OPTIONS (user %L, password %L)' END,
                                   server, current_setting('shardline.login'), current_setting('shardline.secret'));
                EXCEPTION WHEN OTHERS THEN
                    RAISE '%', SQLERRM USING ERRCODE = SQLSTATE;
                END $$
                """);
    }

    private static void serialize(Sql transaction) {
        transaction.execute(
                "SET LOCAL idle_in_transaction_session_timeout = '3s'; SELECT pg_advisory_xact_lock(hashtext('shardline servers'))");
    }

    private static long version(Sql sql) {
        return sql.number("SELECT current_setting('server_version_num')");
    }
}
