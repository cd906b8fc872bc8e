package io.shardline.lifecycle;

import io.shardline.catalog.Installation;
import io.shardline.catalog.Leases;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.support.FaultPoints;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.shard.Shards;
import java.time.Clock;
import java.util.UUID;
import java.util.function.Consumer;

/** What every step works with: this node's connections, store, leases and clock. */
public record Site(
        Settings settings,
        Clock clock,
        FaultPoints faults,
        String installation,
        String node,
        Database coordinator,
        Shards shards,
        ArchiveStore store,
        Leases leases,
        TableLocks locks,
        LiveSettings live)
        implements AutoCloseable {

    /** Reads the catalog after {@code prepare} has run on the coordinator, and changes nothing itself. */
    public static Site open(Settings settings, Clock clock, FaultPoints faults, Consumer<Database> prepare) {
        Database coordinator = new Database(
                "the coordinator", settings.coordinator(), settings.node().connections());
        try {
            prepare.accept(coordinator);
            String installation = coordinator.get(Installation::read).id();
            String node =
                    settings.node().name() + "-" + UUID.randomUUID().toString().substring(0, 6);
            return on(coordinator, settings, clock, faults, installation, node);
        } catch (RuntimeException e) {
            coordinator.close();
            throw e;
        }
    }

    /** Needs no catalog. Closing it closes the coordinator too. */
    public static Site on(
            Database coordinator,
            Settings settings,
            Clock clock,
            FaultPoints faults,
            String installation,
            String node) {

        return new Site(
                settings,
                clock,
                faults,
                installation,
                node,
                coordinator,
                new Shards(coordinator, settings.shards(), installation),
                settings.archive().openStore(),
                new Leases(coordinator, node, settings.node().lease()),
                new TableLocks(settings.lockTimeout()),
                new LiveSettings(settings));
    }

    @Override
    public void close() {
        try (coordinator;
                shards) {
            store.close();
        }
    }
}
