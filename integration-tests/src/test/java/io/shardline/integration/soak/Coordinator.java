package io.shardline.integration.soak;

import static org.awaitility.Awaitility.await;

import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.FloatingAddress;
import io.shardline.testkit.ServerOptions;
import io.shardline.testkit.TestDatabase;
import java.time.Duration;

/** A primary behind one address, and its standby. Replication is synchronous, so a failover may lose nothing that was acknowledged. */
final class Coordinator implements AutoCloseable {
    private static final ServerOptions OPTIONS = ServerOptions.defaults()
            .fsync(true)
            .set("wal_retrieve_retry_interval", "100ms")
            .set("wal_keep_size", "32MB")
            .set("min_wal_size", "32MB")
            .set("max_wal_size", "96MB");

    private volatile EmbeddedServer primary = EmbeddedServer.launch(OPTIONS);
    private final FloatingAddress address = new FloatingAddress(primary);
    private final TestDatabase database = address.of(primary.createDatabase());

    /** Null until {@link #addStandby}. */
    private volatile EmbeddedServer standby;

    EmbeddedServer primary() {
        return primary;
    }

    /** As nodes and users reach it. */
    TestDatabase database() {
        return database;
    }

    /** Once it has replayed all that the primary has written by now. */
    TestDatabase standbyDatabase() {
        EmbeddedServer current = standby;
        current.catchUpWith(primary);
        return database.on(current);
    }

    void addStandby() {
        standby = primary.startStandby();
        primary.admin().execute("ALTER SYSTEM SET synchronous_standby_names = '*'");
        primary.admin().execute("SELECT pg_reload_conf()");
    }

    /** Crashes the primary for good, and leaves the new one without a standby. */
    void failOver() {
        await().atMost(Duration.ofMinutes(1))
                .until(() -> primary.admin()
                        .rows("SELECT sync_state FROM pg_stat_replication")
                        .contains("sync"));
        standby.catchUpWith(primary);
        try (EmbeddedServer old = primary) {
            old.stopImmediately();
            standby.promote();
            primary = standby;
            address.moveTo(primary);
        }
    }

    @Override
    public void close() {
        address.close();
        primary.close();
        if (standby != null) {
            standby.close();
        }
    }
}
