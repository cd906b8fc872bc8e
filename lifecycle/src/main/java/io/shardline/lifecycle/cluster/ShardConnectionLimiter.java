package io.shardline.lifecycle.cluster;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.support.PeriodicTasks;
import io.shardline.table.shard.ShardSettings;
import io.shardline.table.shard.Shards;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the coordinator's sessions from filling one shard. postgres_fdw holds a connection for each session that has
 * ever used the shard, and opens a new one if it finds that one closed when a transaction starts.
 */
public final class ShardConnectionLimiter {
    private static final Logger LOG = LoggerFactory.getLogger(ShardConnectionLimiter.class);
    private static final String STARTUP = "options";
    private static final String KEEP = "keep_connections";

    /** The options of a shard's foreign server that are set here. */
    static final List<String> OPTIONS = List.of(STARTUP, KEEP);

    /** The share of a shard's connections that sessions may hold. The rest is for the nodes, and for our delay. */
    private static final double FULL = 0.8;

    /** Less than {@link #FULL}, so that a pool of about that size does not switch back and forth. */
    private static final double ROOMY = 0.7;

    private static final String SERVER_LIMIT = """
            SELECT sum(CASE name WHEN 'max_connections' THEN setting::integer ELSE -setting::integer END) FROM pg_settings
            WHERE name IN ('max_connections', 'superuser_reserved_connections', 'reserved_connections')
            """;
    private static final String SHARD_LIMIT = """
            SELECT least((%s) / ?, nullif(rolconnlimit, -1) / ?, nullif(datconnlimit, -1))::integer
            FROM pg_roles, pg_database WHERE rolname = session_user AND datname = current_database()
            """.formatted(SERVER_LIMIT);
    private static final String SESSIONS = """
            SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL
               AND application_name <> 'shardline' AND NOT starts_with(application_name, 'shardline_fdw')
            """;

    private final Site site;
    private final ShardSettings shard;
    private final String server;
    private volatile Limits limits = new Limits(0, 0);

    /** How many connections each side takes; 0 until the shard has answered. */
    private record Limits(long coordinator, long shard) {}

    private ShardConnectionLimiter(Site site, ShardSettings shard) {
        this.site = site;
        this.shard = shard;
        server = Shards.serverOf(shard.name());
    }

    /** Watches every shard until the result is closed. */
    public static PeriodicTasks watch(Site site) {
        PeriodicTasks chores = new PeriodicTasks();
        for (ShardSettings shard : site.live().shards()) {
            if (!shard.name().equals(Segment.LOCAL)) {
                ShardConnectionLimiter room = new ShardConnectionLimiter(site, shard);
                chores.nowAndEvery(Duration.ofSeconds(10), "limits of " + shard.name(), room::readLimits);
                chores.every(Duration.ofMillis(250), "room on " + shard.name(), room::adjust);
            }
        }
        return chores;
    }

    /** Shards that are databases of one server share its limit. */
    private void readLimits() {
        long sharers = site.live().shards().stream()
                .filter(other ->
                        !other.name().equals(Segment.LOCAL) && address(other).equals(address(shard)))
                .count();
        limits = new Limits(
                site.coordinator().get(sql -> sql.number(SERVER_LIMIT)),
                site.shards().get(shard.name()).get(sql -> sql.number(SHARD_LIMIT, sharers, sharers)));
    }

    private static String address(ShardSettings shard) {
        return shard.endpoint().toString().replaceFirst("/[^/]*$", "");
    }

    private void adjust() {
        if (limits.shard() == 0 || site.coordinator().get(this::isAdjusted)) {
            return;
        }
        site.coordinator().atomically(sql -> {
            ForeignOptions.lock(sql);
            Map<String, String> present = ForeignOptions.ofServer(sql, server);
            Map<String, String> wanted = wanted(sql, present);
            if (wanted.containsKey(KEEP) && !present.containsKey(KEEP)) {
                LOG.warn(
                        "The coordinator has nearly as many sessions as shard {} takes connections ({}), so each"
                                + " transaction now connects anew. Raise the shard's max_connections to spare them that",
                        shard.name(),
                        limits.shard());
            }
            ForeignOptions.setServer(sql, server, wanted);
        });
    }

    private boolean isAdjusted(Sql sql) {
        Map<String, String> present = ForeignOptions.ofServer(sql, server);
        return present.isEmpty() || present.equals(wanted(sql, present));
    }

    private Map<String, String> wanted(Sql sql, Map<String, String> present) {
        Map<String, String> wanted = new HashMap<>(present);
        wanted.keySet().removeAll(OPTIONS);
        if (limits.coordinator() > limits.shard()) {
            wanted.put(STARTUP, "-c idle_session_timeout=1s");
        }
        // A busy pool may use each of its sessions more often than that.
        if (sql.number(SESSIONS) > limits.shard() * (present.containsKey(KEEP) ? ROOMY : FULL)) {
            wanted.put(KEEP, "off");
        }
        OPTIONS.stream()
                .filter(shard.serverOptions()::containsKey)
                .forEach(name -> wanted.compute(name, (key, ours) -> present.get(key)));
        return wanted;
    }
}
