package io.shardline.integration.failover;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.catalog.sql.Endpoint;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.scheduler.GatewayNode;
import io.shardline.support.FaultPoints;
import io.shardline.support.Resources;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.FloatingAddress;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.TestDatabase.SqlFailure;
import io.shardline.testkit.Twin;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** A running line whose coordinator has a server of its own, behind a floating address. Hour 0 is archived, 1 and 2 are hot. */
public final class Production implements AutoCloseable {
    static final Duration PROMISED = Duration.ofSeconds(30);

    private static final List<String> WRITES = List.of(
            "INSERT INTO events VALUES ('2026-01-01 02:30Z', -1)",
            "UPDATE events SET note = 'from a copy' WHERE ts >= '2026-01-01 02:00Z'",
            "DELETE FROM events WHERE ts >= '2026-01-01 02:00Z'",
            "TRUNCATE events");

    private final Resources resources = new Resources();
    private final AtomicInteger ids = new AtomicInteger(1000);
    final EmbeddedServer primary = resources.add(EmbeddedServer.launch());
    final FloatingAddress address = resources.add(new FloatingAddress(primary));
    private final TestDatabase shard = resources.add(PostgresServer.shared().createDatabase());
    final Rig rig = new Rig(address.of(primary.createDatabase()));
    final Twin twin = rig.events();

    Production() {
        rig.shards.put("s1", shard);
        rig.dropSourceAfter = Duration.ofHours(1);
        rig.start().fill(twin, 3, 10);
        rig.run(Job.ARCHIVE, JobOption.TO, Rig.hour(1));
    }

    <T extends AutoCloseable> T keep(T resource) {
        return resources.add(resource);
    }

    EmbeddedServer standby() {
        return keep(primary.startStandby());
    }

    /** A standby that has replayed all so far, and will get no more. */
    EmbeddedServer promotedCopy() {
        EmbeddedServer standby = standby();
        standby.catchUpWith(primary);
        standby.promote();
        return standby;
    }

    /** A node with production's settings but for the coordinator's URL. The caller closes it. */
    GatewayNode nodeAt(String url) {
        return GatewayNode.start(withCoordinator(rig.settings(), url), rig.clock, FaultPoints.NONE);
    }

    public static Settings withCoordinator(Settings usual, String url) {
        return new Settings(
                new Endpoint(
                        url, usual.coordinator().user(), usual.coordinator().password()),
                usual.shards(),
                usual.archive(),
                usual.gateway(),
                usual.node(),
                usual.lockTimeout(),
                usual.maxLockTimeout(),
                usual.tables());
    }

    /** Returns when a write to a shard has been taken there. */
    void awaitWrites(TestDatabase database) {
        String row = " VALUES ('2026-01-01 02:30Z', " + ids.incrementAndGet() + ")";
        await().atMost(PROMISED)
                .ignoreExceptionsInstanceOf(SqlFailure.class)
                .untilAsserted(() -> database.execute("INSERT INTO events" + row));
        database.execute("INSERT INTO twin" + row);
    }

    static void awaitDoubt(TestDatabase database, String reason) {
        await().atMost(PROMISED)
                .untilAsserted(() ->
                        assertThat(database.value("SELECT shardline.doubt()")).contains(reason));
    }

    static void assertRefusesWrites(TestDatabase copy) {
        for (String write : WRITES) {
            assertThatThrownBy(() -> copy.execute(write), write).isInstanceOfSatisfying(SqlFailure.class, failure -> {
                assertThat(failure.sqlState()).as(failure.getMessage()).isEqualTo("55000");
                assertThat(failure).hasMessageContaining("claim --original");
            });
        }
        // A late row's statement connects to the gateway before any trigger runs, which may fail first.
        assertThatThrownBy(() -> copy.execute("INSERT INTO events VALUES ('2026-01-01 00:30Z', -1)"))
                .isInstanceOfSatisfying(
                        SqlFailure.class,
                        failure -> assertThat(failure.sqlState()).isIn("55000", "08001"));
    }

    @Override
    public void close() {
        try (resources) {
            rig.close();
        }
    }
}
