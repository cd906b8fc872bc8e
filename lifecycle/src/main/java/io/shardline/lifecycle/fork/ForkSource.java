package io.shardline.lifecycle.fork;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.shardline.archiver.store.S3Settings;
import io.shardline.archiver.store.S3Store;
import io.shardline.archiver.store.Store;
import io.shardline.catalog.ForkLineage;
import io.shardline.catalog.Migrations;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.SettingsVersions;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.config.WantedSettings;
import io.shardline.lifecycle.config.WantedShard;
import io.shardline.lifecycle.rewrite.RowCopier;
import io.shardline.lifecycle.rewrite.YieldingRead;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.archive.ArchivedFile;
import io.shardline.table.shard.ShardSettings;
import io.shardline.table.shard.Shards;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.UUID;
import java.util.function.Supplier;
import org.postgresql.Driver;

/** The installation that a fork reads. Its sessions are read-only, and it joins no cluster. */
record ForkSource(
        Settings settings,
        String applicationName,
        String installation,
        Database coordinator,
        Shards shards,
        ArchiveStore store,
        ArchiveReader archive,
        RowCopier rows)
        implements AutoCloseable {
    /** Each file is read once, so the cache need hold only those that are open. */
    private static final long CACHE_BYTES = 1 << 20;

    /** Files that come from S3 pass through {@code downloads}. */
    static ForkSource open(Settings settings, Path downloads) {
        String name = "shardline fork " + UUID.randomUUID().toString().substring(0, 8);
        Database coordinator = new Database(
                "production's coordinator",
                readOnly(settings.coordinator(), name),
                settings.node().connections());
        try {
            String installation = coordinator.get(ForkSource::requireOriginal);
            List<WantedSettings> versions = coordinator.get(SettingsVersions.SETTINGS::all).stream()
                    .map(version -> WantedSettings.from(version.content()))
                    .toList();
            List<ShardSettings> shards = settings.shards().stream()
                    .map(shard -> new ShardSettings(
                            shard.name(),
                            readOnly(presentEndpoint(shard, versions), name),
                            shard.weight(),
                            shard.serverOptions()))
                    .toList();
            ArchiveStore store = new ArchiveStore(storeOf(settings.archive(), downloads));
            ArchiveReader archive = new ArchiveReader(store);
            Shards pools = new Shards(coordinator, shards, installation);
            return new ForkSource(
                    settings,
                    name,
                    installation,
                    coordinator,
                    pools,
                    store,
                    archive,
                    new RowCopier(coordinator, pools, archive));
        } catch (RuntimeException e) {
            coordinator.close();
            throw e;
        }
    }

    boolean manages(String table) {
        return coordinator.get(sql -> ManagedTable.named(sql, table)).isPresent();
    }

    /** Production's table for one of the copy's. Fails as BUSY while its nodes have yet to notice a schema change. */
    ManagedTable counterpartOf(ManagedTable copy) {
        ManagedTable table = coordinator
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
        return coordinator.get(sql -> Partitions.overlapping(sql, table.id(), range)).stream()
                .filter(partition -> partition.state() != Partition.State.EXPIRED)
                .toList();
    }

    ArchivedFile describe(Segment file) {
        return coordinator.get(sql -> archive.describe(sql, List.of(file.id()))).get(0);
    }

    /**
     * Runs a long read on a shard, and ends it as BUSY if anyone there waits for its locks. A schema change that waits
     * would otherwise hold up all traffic behind it.
     */
    <T> T givingWayOn(String shard, Supplier<T> read) {
        return new YieldingRead(
                        settings.lockTimeout(),
                        YieldingRead.To.ANYONE,
                        "The fork gave way to a statement in production",
                        "Run it again")
                .run(shards.get(shard), applicationName, read);
    }

    /** An address that production has left may lead to an old primary, which lacks the latest rows. */
    private static Endpoint presentEndpoint(ShardSettings shard, List<WantedSettings> versions) {
        List<WantedShard> history = versions.stream()
                .flatMap(version -> version.shard(shard.name()).stream())
                .toList();
        String address = WantedShard.of(shard).address();
        if (shard.name().equals(Segment.LOCAL)
                || history.stream().noneMatch(earlier -> earlier.address().equals(address))) {
            return shard.endpoint();
        }
        return history.get(history.size() - 1).reachedWith(shard.endpoint());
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
        try (coordinator;
                shards) {
            store.close();
        }
    }
}
