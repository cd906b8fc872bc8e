package io.shardline.lifecycle.cluster;

import static java.util.stream.Collectors.joining;

import io.shardline.catalog.GatewayAccess;
import io.shardline.catalog.GatewayTls;
import io.shardline.catalog.Installation;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.SettingsVersions;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.WantedSettings;
import io.shardline.support.ShardlineException;
import io.shardline.table.archive.ArchiveRun;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;

/** Keeps the coordinator's foreign servers and user mappings as the wanted settings and the live nodes say. */
public record ForeignServers(
        Database coordinator, String node, GatewayTls encryption, LiveSettings live, ShardServers shardServers) {
    public static final String GATEWAY_USER = "shardline";

    public void updateShards() {
        shardServers.update();
    }

    /** Says how this node's gateway encrypts. Other nodes must know that before they see it listed. */
    public void declareTls() {
        coordinator.run(this::declareTls);
    }

    /** While no node serves, the last list stays. */
    public void updateGateway() {
        coordinator.atomically(sql -> {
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
                            .map(row -> Integer.toString(row.gatewayPort()))
                            .collect(joining(",")));
            options.putAll(overrides(sql));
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
        coordinator.atomically(sql -> {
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

    private Map<String, String> overrides(Sql sql) {
        return SettingsVersions.SETTINGS
                .inForce(sql)
                .map(published -> WantedSettings.from(published.content()).gatewayOptions())
                .orElseGet(() -> live.own().gateway().serverOptions());
    }

    private void declareTls(Sql sql) {
        GatewayAccess.declareTls(sql, node, encryption);
    }

    private static List<NodeRow> gateways(Sql sql) {
        return NodeRow.live(sql).stream()
                .filter(row -> row.gatewayHost() != null)
                .toList();
    }

    private Map<String, String> gatewayOptions(Sql sql, Installation installation, List<GatewayTls> tls) {
        Map<String, String> options = new TreeMap<>(ForeignOptions.COMMON);
        options.put("dbname", installation.id());
        // The first TLS login of a busy node can take seconds.
        options.put("connect_timeout", "5");
        options.put("fetch_size", "4000");
        options.put("gssencmode", "disable");
        options.putAll(TlsOptions.forGateways(tls, overrides(sql)));
        if (ForeignOptions.serverVersion(sql) >= 160000) {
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
                .map(Installation.exposedPassword(sql)::equals)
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
}
