package io.shardline.lifecycle.fork;

import io.shardline.catalog.Installation;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Migrations;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.cluster.ShardServers;
import io.shardline.lifecycle.config.LiveSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.rewrite.SegmentRegistrar;
import io.shardline.support.FaultPoints;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.shard.Shards;
import java.util.UUID;

/** The copy that a fork writes to. It joins no cluster. */
record ForkTarget(
        Settings settings,
        FaultPoints faults,
        String installation,
        Database coordinator,
        Shards shards,
        ArchiveStore store)
        implements AutoCloseable {

    /** Upgrades the copy's catalog, if it is of an earlier release. */
    static ForkTarget open(Settings settings, FaultPoints faults) {
        Database coordinator = new Database(
                "the coordinator", settings.coordinator(), settings.node().connections());
        try {
            Migrations.apply(coordinator);
            String installation = coordinator.get(Installation::read).id();
            ArchiveStore store = settings.archive().openStore();
            return new ForkTarget(
                    settings,
                    faults,
                    installation,
                    coordinator,
                    new Shards(coordinator, settings.shards(), installation),
                    store);
        } catch (RuntimeException e) {
            coordinator.close();
            throw e;
        }
    }

    /** Segments are made under a lease. It needs no renewal, since no node works on a coordinator that is cut off. */
    Lease takeLease() {
        String holder =
                settings.node().name() + "-" + UUID.randomUUID().toString().substring(0, 6);
        return LeaseTakenException.orElse(
                new Leases(coordinator, holder, settings.node().lease()).take("fork by " + holder));
    }

    void createServers() {
        new ShardServers(coordinator, shards, new LiveSettings(settings)).update();
    }

    SegmentRegistrar segments() {
        return new SegmentRegistrar(installation, shards, settings.archive().dropSourceAfter());
    }

    @Override
    public void close() {
        try (coordinator;
                shards) {
            store.close();
        }
    }
}
