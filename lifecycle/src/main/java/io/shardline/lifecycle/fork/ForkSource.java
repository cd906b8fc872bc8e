package io.shardline.lifecycle.fork;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.shardline.archiver.store.S3Settings;
import io.shardline.archiver.store.S3Store;
import io.shardline.archiver.store.Store;
import io.shardline.catalog.ForkLineage;
import io.shardline.catalog.Leases;
import io.shardline.catalog.Migrations;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.support.FaultPoints;
import io.shardline.support.PeriodicTasks;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.archive.ArchivedFile;
import io.shardline.table.shard.ShardSettings;
import io.shardline.table.shard.Shards;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.postgresql.Driver;

/** The installation that a fork reads. Its sessions are read-only, and it joins no cluster. */
record ForkSource(Site site, ArchiveReader archive) implements AutoCloseable {
    /** Each file is read once, so the cache need hold only those that are open. */
    private static final long CACHE_BYTES = 1 << 20;

    /** Files that come from S3 pass through {@code downloads}. */
    static ForkSource open(Settings settings, Path downloads, Clock clock) {
        String name = "shardline fork " + UUID.randomUUID().toString().substring(0, 8);
        Database coordinator = new Database(
                "production's coordinator",
                readOnly(settings.coordinator(), name),
                settings.node().connections());
        try {
            String installation = coordinator.get(ForkSource::requireOriginal);
            List<ShardSettings> shards = settings.shards().stream()
                    .map(shard -> new ShardSettings(
                            shard.name(), readOnly(shard.endpoint(), name), shard.weight(), shard.serverOptions()))
                    .toList();
            Site site = new Site(
                    settings,
                    clock,
                    FaultPoints.NONE,
                    installation,
                    name,
                    coordinator,
                    new Shards(coordinator, shards, installation),
                    new ArchiveStore(storeOf(settings.archive(), downloads)),
                    new Leases(coordinator, name, settings.node().lease()),
                    new TableLocks(settings.lockTimeout()),
                    new LiveSettings(settings));
            return new ForkSource(site, new ArchiveReader(site.store()));
        } catch (RuntimeException e) {
            coordinator.close();
            throw e;
        }
    }

    boolean manages(String table) {
        return site.coordinator().get(sql -> ManagedTable.named(sql, table)).isPresent();
    }

    /** Production's table for one of the copy's. Fails as BUSY while its nodes have yet to notice a schema change. */
    ManagedTable counterpartOf(ManagedTable copy) {
        ManagedTable table = site.coordinator()
                .get(sql -> TableRow.byId(sql, copy.id()))
                .filter(row -> row.root() != 0 && row.prefix().equals(copy.row().prefix()))
                .map(ManagedTable::of)
                .orElseThrow(() -> Kind.REFUSED.error(
                        "Production no longer manages " + copy.name(), "Restore a newer dump, and fork that"));
        if (!table.row().current()) {
            throw Kind.BUSY.error(
                    "The schema of " + table.name() + " is changing in production",
                    "Run the fork again once a node there has followed the change");
        }
        table.requireReadable();
        return table;
    }

    /** Those that hold the table's rows now, in time order. */
    List<Partition> partitions(ManagedTable table, TimeRange range) {
        return site.coordinator().get(sql -> Partitions.overlapping(sql, table.id(), range)).stream()
                .filter(partition -> partition.state() != Partition.State.EXPIRED)
                .toList();
    }

    ArchivedFile describe(Segment file) {
        return site.coordinator()
                .get(sql -> archive.describe(sql, List.of(file.id())))
                .get(0);
    }

    /**
     * Runs a long read on a shard, and ends it as BUSY if anyone there waits for its locks. A schema change that waits
     * would otherwise hold up all traffic behind it.
     */
    <T> T givingWayOn(String shard, Supplier<T> read) {
        Database database = site.shards().get(shard);
        AtomicBoolean gaveWay = new AtomicBoolean();
        try (PeriodicTasks chores = new PeriodicTasks()) {
            chores.every(site.settings().lockTimeout(), "giving way", () -> database.run(sql -> giveWay(sql, gaveWay)));
            return read.get();
        } catch (ShardlineException e) {
            throw gaveWay.get() ? Kind.BUSY.error("The fork gave way to a statement in production", "Run it again") : e;
        }
    }

    private void giveWay(Sql sql, AtomicBoolean gaveWay) {
        List<String> blockers = sql.texts("""
                SELECT pid FROM pg_stat_activity WHERE application_name = ?
                AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted)
                """, site.node());
        for (String pid : blockers) {
            gaveWay.set(true);
            // A session that waits to send its rows heeds no cancel.
            sql.execute("SELECT pg_terminate_backend(?::integer)", pid);
        }
    }

    private static String requireOriginal(Sql sql) {
        if (!Migrations.installed(sql)) {
            throw Kind.BAD_INPUT.error(
                    "The coordinator in --source has no Shardline catalog", "Give production's configuration there");
        }
        // A newer catalog may keep rows in places that this release does not know.
        if (!Migrations.isCurrent(sql)) {
            throw Kind.REFUSED.error(
                    "Production's catalog is of another release", "Fork with the release that production runs");
        }
        Optional<String> doubt = ForkLineage.doubt(sql);
        if (doubt.isPresent()) {
            throw Kind.WRONG_IDENTITY.error(
                    "The coordinator in --source is not the one in production. " + doubt.get(),
                    "Give production's configuration as --source, and the copy's as --config");
        }
        return ForkLineage.installationOf(sql);
    }

    /** Of two values for a parameter of the URL, the driver takes the later. */
    private static Endpoint readOnly(Endpoint endpoint, String application) {
        Properties given = Driver.parseURL(endpoint.url(), null);
        String options =
                (given == null ? "" : given.getProperty("options", "")) + " -c default_transaction_read_only=on";
        String url = "%s%sApplicationName=%s&options=%s"
                .formatted(
                        endpoint.url(),
                        endpoint.url().contains("?") ? "&" : "?",
                        URLEncoder.encode(application, UTF_8),
                        URLEncoder.encode(options.strip(), UTF_8));
        return new Endpoint(url, endpoint.user(), endpoint.password());
    }

    private static Store storeOf(ArchiveSettings archive, Path downloads) {
        S3Settings s3 = archive.s3();
        if (s3 == null) {
            return new ReadOnlyFolder(requireNonNull(archive.folder()));
        }
        return new S3Store(new S3Settings(
                s3.bucket(),
                s3.prefix(),
                s3.endpoint(),
                s3.region(),
                s3.accessKey(),
                s3.secretKey(),
                downloads,
                CACHE_BYTES,
                s3.pathStyle()));
    }

    @Override
    public void close() {
        site.close();
    }
}
