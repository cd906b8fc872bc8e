package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A live process that works on this catalog. One that serves no gateway has no host. */
public record NodeRow(
        String name,
        Instant startedAt,
        @Nullable String gatewayHost,
        int gatewayPort,
        List<String> near,
        long purgeEpoch,
        long stepsDone) {
    public static String leaseOf(String name) {
        return "node " + name;
    }

    public static List<NodeRow> live(Sql sql) {
        return sql.list(
                """
                SELECT n.* FROM shardline.node n
                JOIN shardline.lease l ON l.resource = 'node ' || n.name AND l.expires_at > now() ORDER BY n.started_at
                """,
                row -> new NodeRow(
                        row.text("name"),
                        row.time("started_at"),
                        row.textOrNull("gateway_host"),
                        row.integer("gateway_port"),
                        row.list("near", String.class),
                        row.number("purge_epoch"),
                        row.number("steps_done")));
    }
}
