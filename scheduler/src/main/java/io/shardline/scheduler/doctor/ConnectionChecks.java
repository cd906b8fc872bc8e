package io.shardline.scheduler.doctor;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.Settings;
import io.shardline.table.shard.Shards;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** Compares the connections that we may cause on each server with what that server takes. */
final class ConnectionChecks {
    private static final int QUARTZ = 3;

    /** Short sessions outside the pools: the monitor's, the watchdog's and, on the coordinator, two for its upkeep. */
    private static final int LOOSE_ON_COORDINATOR = 4;

    private static final int LOOSE_ON_SHARD = 2;

    /** About what a node keeps open on the coordinator while it has no job and no query. */
    private static final int AT_REST = 12;

    private static final String NOT_OURS =
            "SELECT count(*) FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL"
                    + " AND application_name !~ '^shardline($|[ _])'";
    private static final String RESERVED = "SELECT sum(setting::integer) FROM pg_settings"
            + " WHERE name IN ('superuser_reserved_connections', 'reserved_connections')";

    private final DoctorReport report;
    private final Shards servers;
    private final Settings settings;
    private final long nodes;
    private final long sessions;

    /** What we may open to one database, and why. */
    private record Demand(long connections, String explanation) {}

    /** Before the first start, {@code nodes} is 1. */
    ConnectionChecks(DoctorReport report, Shards servers, Settings settings, Sql coordinator, long nodes) {
        this.report = report;
        this.servers = servers;
        this.settings = settings;
        this.nodes = nodes;
        sessions = coordinator.number(NOT_OURS + " AND datname = current_database()");
    }

    /** Databases of one server share its limit. */
    void run(List<String> shardsUp) {
        shardsUp.stream()
                .collect(groupingBy(this::address, LinkedHashMap::new, toList()))
                .values()
                .forEach(shards -> report.check(
                        "connections", () -> servers.get(shards.get(0)).get(sql -> server(sql, shards))));
    }

    private String server(Sql sql, List<String> shards) {
        long ours = 0;
        List<String> parts = new ArrayList<>();
        for (String shard : shards) {
            Demand demand = shard.equals(Segment.LOCAL) ? onCoordinator() : onShard(shard);
            ours += demand.connections();
            parts.add(demand.explanation());
            databaseLimit(shard, demand);
        }
        long others = sql.number(NOT_OURS);
        long reserved = sql.number(RESERVED);
        long limit = sql.number("SHOW max_connections") - reserved;
        String server = address(shards.get(0));
        String seen = "%s takes %d connections; others have %d, and we may need %d. %s"
                .formatted(server, limit, others, ours, String.join(". ", parts));
        if (others + ours > limit) {
            report.warn(
                    "connections",
                    seen,
                    ServerChecks.howToSet("max_connections", withHeadroom(others + ours) + reserved)
                            + ", and restart it. Or shrink the applications' pools"
                            + (shards.contains(Segment.LOCAL) ? ", or node.connections" : ""));
        }
        long ofRole = sql.number("SELECT rolconnlimit FROM pg_roles WHERE rolname = current_user");
        if (ofRole >= 0 && ofRole < ours) {
            report.warn(
                    "connections",
                    "Our role may open %d connections to %s, and may need %d".formatted(ofRole, server, ours),
                    sql.text("SELECT format('ALTER ROLE %I CONNECTION LIMIT -1', current_user)"));
        }
        return seen;
    }

    private void databaseLimit(String shard, Demand demand) {
        boolean local = shard.equals(Segment.LOCAL);
        long needed = demand.connections() + (local ? sessions : 0);
        try (Sql sql = servers.get(shard).connect()) {
            long limit = sql.number("SELECT datconnlimit FROM pg_database WHERE datname = current_database()");
            if (limit >= 0 && limit < needed) {
                report.warn(
                        "connections",
                        "The database of %s takes %d connections, and may need %d"
                                .formatted(local ? "the coordinator" : "shard " + shard, limit, needed),
                        sql.text("SELECT format('ALTER DATABASE %I CONNECTION LIMIT -1', current_database())"));
            }
        }
    }

    /** Full pools and a late insert in every session are each unlikely, so the larger counts and not their sum. */
    private Demand onCoordinator() {
        long perNode = 2L * settings.node().connections()
                + settings.gateway().exactConnections()
                + settings.archive().workers()
                + QUARTZ
                + LOOSE_ON_COORDINATOR;
        return new Demand(
                Math.max(nodes * perNode, nodes * AT_REST + sessions),
                ("On the coordinator: up to %d for each node (%d now), or %d for each and one more for each of the %d"
                                + " sessions, while its transaction has a late insert or is SERIALIZABLE and has read the archive")
                        .formatted(perNode, nodes, AT_REST, sessions));
    }

    private Demand onShard(String shard) {
        long perNode = (long) Shards.CONNECTIONS + settings.archive().workers() + LOOSE_ON_SHARD;
        return new Demand(
                nodes * perNode + sessions,
                "On shard %s: up to %d for each node (%d now), and one for each of the coordinator's %d sessions"
                        .formatted(shard, perNode, nodes, sessions));
    }

    private String address(String shard) {
        return servers.get(shard).endpoint().toString().replaceAll("^.*//|/[^/]*$", "");
    }

    private static long withHeadroom(long connections) {
        return connections + connections / 4;
    }
}
