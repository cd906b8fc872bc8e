package io.shardline.scheduler.doctor;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.archiver.store.Store;
import io.shardline.catalog.NodeRow;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.Trouble;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.rewrite.GatewayProbe;
import io.shardline.scheduler.monitor.ClusterStatus;
import io.shardline.scheduler.monitor.ColdFiles;
import io.shardline.scheduler.monitor.HealthMonitor;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.layout.BlockRelations;
import io.shardline.table.shard.Shards;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;

/**
 * The checks that need a catalog.
 *
 * @param shardsUp the shards that this host reaches, local first
 */
record CatalogChecks(
        DoctorReport report,
        Sql sql,
        Shards shards,
        List<String> shardsUp,
        ArchiveStore archive,
        CoordinatorIdentity identity,
        GatewayProbe gateway,
        ColdFiles coldFiles) {
    /** The lock table should hold this many queries at once that the planner cannot prune, as with now(). */
    private static final int FULL_SCANS = 20;

    void run(LiveSettings settings, Instant now) {
        report.check("identity", () -> {
            identity.require();
            return "the coordinator is the one that its catalog and the store belong to";
        });
        shardsUp.stream().skip(1).forEach(shard -> report.check("path", () -> pathToShard(shard)));
        List<ManagedTable> tables = TableRow.all(sql).stream()
                .filter(row -> row.root() != 0)
                .map(ManagedTable::of)
                .toList();
        report.check("path", () -> pathToGateway());
        report.check("locks", () -> locks(tables));
        tables.forEach(table -> report.check("drift", () -> drift(table)));
        report.check("store", () -> {
            coldFiles.search(sql).ifPresent(problem -> report.fail("store", problem, Store.COLD_REMEDY));
            return "";
        });
        report.check("partitions", () -> {
            HealthMonitor.partitions(ClusterStatus.read(sql, settings, now))
                    .problems()
                    .forEach(problem -> report.fail("partitions", problem, "shardline run precreate"));
            return "every table has partitions well ahead";
        });
        Trouble.all(sql)
                .forEach(trouble -> report.warn(
                        "jobs",
                        trouble.message(),
                        "The next run of '" + trouble.subject() + "' that succeeds clears this"));
    }

    private String pathToShard(String shard) {
        if (!sql.test("SELECT true FROM pg_foreign_server WHERE srvname = ?", Shards.serverOf(shard))) {
            report.warn("path", "The coordinator does not know shard " + shard + " yet", "shardline run precreate");
            return "";
        }
        return probe(
                "shard " + shard,
                "SERVER " + ident(Shards.serverOf(shard)) + " OPTIONS (schema_name 'pg_catalog', table_name 'pg_am')",
                "If the coordinator knows it by another address, set shards." + shard
                        + ".server-options: {host: ..., port: ...}."
                        + " The shard's pg_hba.conf must let it in by scram-sha-256, not by trust");
    }

    private String pathToGateway() {
        if (NodeRow.live(sql).stream().allMatch(node -> node.gatewayHost() == null)) {
            throw Kind.UNAVAILABLE.error(
                    "No node is serving, so archived rows cannot be read", "Start shardline serve");
        }
        gateway.reach();
        return "the coordinator reads from the gateway";
    }

    /** Reads through a foreign table that is never committed. */
    private String probe(String target, String server, String fix) {
        String table = ManagedTable.DATA + "." + ident("doctor " + UUID.randomUUID());
        try {
            sql.rehearse(probe -> probe.execute(
                    "SET LOCAL statement_timeout = '20s'; CREATE FOREIGN TABLE %1$s () %2$s; SELECT FROM %1$s LIMIT 1"
                            .formatted(table, server)));
            return "the coordinator reads from " + target;
        } catch (DatabaseException e) {
            throw new ShardlineException(
                    Kind.UNAVAILABLE, "The coordinator cannot read from " + target + ": " + e.reason(), fix, e);
        }
    }

    private String locks(List<ManagedTable> tables) {
        long sessions = sql.number(
                "SELECT current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int");
        // PostgreSQL makes room for two holders of each lock, and queries on one table all take the same locks.
        long capacity = 2 * sessions * sql.number("SHOW max_locks_per_transaction");
        long most = tables.stream().mapToLong(this::locksOfFullScan).max().orElse(0);
        String seen =
                "A query on all partitions takes up to %d locks, and the coordinator has room for %d such queries at once"
                        .formatted(most, Math.min(sessions, capacity / Math.max(1, most)));
        long wanted = most * Math.min(FULL_SCANS, sessions);
        if (wanted > capacity) {
            report.warn(
                    "locks",
                    seen,
                    ServerChecks.howToSet("max_locks_per_transaction", wanted / sessions + 1) + ", and restart it");
        }
        return seen;
    }

    /** The planner locks the root, each month, block and partition, and from PostgreSQL 16 on the indexes of them all. */
    private long locksOfFullScan(ManagedTable table) {
        return sql.number(BlockRelations.WITH_TREE + """
                , locked AS (SELECT relid FROM tree UNION SELECT parent FROM tree)
                SELECT count(*) + (SELECT count(*) FROM locked JOIN pg_index ON indrelid = relid) FROM locked
                """, table.row().root());
    }

    private String drift(ManagedTable table) {
        if (!table.row().isSettled()) {
            report.warn(
                    "drift",
                    "A schema change of " + table.name() + " has not reached all partitions",
                    "Start shardline serve, or repeat the shardline alter that was interrupted");
        }
        lasting(
                () -> BlockLayout.drift(sql, table),
                "The coordinator differs from the catalog",
                "Undo what was done by hand, with ALTER TABLE ... ATTACH PARTITION or RENAME");
        for (String shard : shardsUp) {
            lasting(
                    () -> missingTables(table, shard),
                    "Shard " + shard + " lacks tables of " + table.name(),
                    "Check that the shard's url names the right database, or restore them from its backup");
        }
        lasting(
                () -> missingFiles(table),
                "The store lacks files of " + table.name(),
                "Put them back from a backup, then: shardline run verify");
        return table.name() + " is on the servers and in the store as the catalog says";
    }

    /** Looks twice, since a job under way can make one look inconsistent. */
    private void lasting(Supplier<List<String>> look, String message, String fix) {
        List<String> first = look.get();
        List<String> found = first.isEmpty()
                ? first
                : look.get().stream().filter(Set.copyOf(first)::contains).toList();
        if (!found.isEmpty()) {
            report.fail(
                    "drift",
                    message + ": " + String.join("; ", found.subList(0, Math.min(3, found.size())))
                            + (found.size() > 3 ? "; and " + (found.size() - 3) + " more" : ""),
                    fix);
        }
    }

    private List<String> missingTables(ManagedTable table, String shard) {
        String[] names = Segments.liveTables(sql, table.id()).stream()
                .filter(segment -> segment.isOn(shard))
                .map(Segment::name)
                .toArray(String[]::new);
        return shards.get(shard)
                .get(there -> there.texts(
                        "SELECT name FROM unnest(?::text[]) name WHERE to_regclass(name) IS NULL", (Object) names));
    }

    private List<String> missingFiles(ManagedTable table) {
        List<String> keys = Partitions.overlapping(sql, table.id(), TimeRange.ALL).stream()
                .map(Partition::segment)
                .filter(Segment::isFile)
                .map(Segment::name)
                .toList();
        Set<String> stored = new HashSet<>();
        keys.stream()
                .map(key -> key.replaceFirst("^([^/]*/[^/]*/).*", "$1"))
                .distinct()
                .forEach(folder -> stored.addAll(archive.use(store -> store.list(folder))));
        return keys.stream().filter(key -> !stored.contains(key)).toList();
    }
}
