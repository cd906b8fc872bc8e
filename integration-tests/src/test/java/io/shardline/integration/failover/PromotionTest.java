package io.shardline.integration.failover;

import static io.shardline.integration.failover.Production.PROMISED;
import static io.shardline.integration.failover.Production.assertRefusesWrites;
import static io.shardline.integration.failover.Production.awaitDoubt;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.scheduler.GatewayNode;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Nobody runs claim here, unless work was lost that needs a person. */
class PromotionTest {
    private final Production production = new Production();
    private final Rig rig = production.rig;

    @AfterEach
    void stop() {
        production.close();
    }

    @Test
    void writesAndJobsGoOnAndAnOldPrimaryThatComesBackIsStopped() {
        rig.addNode(FaultPoints.NONE);
        EmbeddedServer standby = production.standby();
        standby.catchUpWith(production.primary);
        production.primary.stopImmediately();
        standby.promote();

        production.address.moveTo(standby);

        assertAllGoesOn();
        production.primary.start();
        production.address.moveTo(production.primary);
        production.address.cutConnections();
        awaitDoubt(rig.db, "another copy");
        assertRefusesWrites(rig.db);
    }

    @Test
    void allNodesAreReplacedMeanwhileOnAServerThatHidesItsTimeline() throws IOException {
        rig.db.asSuperuser().execute("REVOKE ALL ON FUNCTION pg_current_wal_lsn(), pg_control_system() FROM PUBLIC");
        EmbeddedServer standby = production.promotedCopy();
        rig.stop();
        production.primary.stopImmediately();
        // What a node that was killed leaves behind.
        String installation = rig.db.on(standby).value("SELECT id FROM shardline.installation");
        Files.createFile(rig.store.resolve(installation + "/nodes/killed"));
        production.address.moveTo(standby);
        assertRefusesWrites(rig.db);

        rig.start();

        assertAllGoesOn();
    }

    @Test
    void aUrlWithBothHostsFollowsThePromotion() {
        rig.stop();
        EmbeddedServer standby = production.standby();
        try (GatewayNode node =
                production.nodeAt("jdbc:postgresql://127.0.0.1:%d,127.0.0.1:%d/%s?targetServerType=primary"
                        .formatted(standby.port(), production.primary.port(), rig.db.name()))) {
            standby.catchUpWith(production.primary);
            production.primary.stopImmediately();

            standby.promote();

            production.awaitWrites(rig.db.on(standby));
            await().atMost(PROMISED)
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(node.lifecycle()
                                    .run(Rig.request(Job.ARCHIVE), JobProgress.NONE)
                                    .failures())
                            .isEmpty());
            new Twin(rig.db.on(standby), "events", "twin").assertSameRows();
        }
    }

    @Test
    void lostWorkThatCanBeDoneAgainIs() {
        EmbeddedServer behind = production.promotedCopy();
        rig.run(Job.ARCHIVE, JobOption.TO, Rig.hour(2));
        rig.run(Job.PRECREATE);

        failOverTo(behind);

        assertAllGoesOn();
    }

    @Test
    void aLostErasureWaitsForAPerson() {
        EmbeddedServer behind = production.promotedCopy();
        rig.run(Job.ERASE, JobOption.TABLE, "events", JobOption.WHERE, "id = 5");

        failOverTo(behind);

        awaitDoubt(rig.db, " is gone");
        assertRefusesWrites(rig.db);
        assertThatThrownBy(() -> rig.attempt(Job.ARCHIVE)).hasMessageContaining("lost work");
        rig.lifecycle().claim(true);
        rig.run(Job.RECOVER);
        rig.db.execute("DELETE FROM twin WHERE id = 5");
        assertAllGoesOn();
    }

    @Test
    void rowsInAPartitionThatWasLostWaitForAPerson() {
        EmbeddedServer behind = production.promotedCopy();
        rig.backfill(Rig.hour(3), Rig.hour(4));
        rig.db.execute("INSERT INTO events VALUES ('2026-01-01 03:30Z', 100)");

        failOverTo(behind);

        awaitDoubt(rig.db, "holds rows");
        assertRefusesWrites(rig.db);
    }

    @Test
    void aRestartNeedsNoNode() {
        rig.stop();

        production.primary.stopFast();
        production.primary.start();
        production.twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 02:30Z', 100)");
        production.primary.stopImmediately();
        production.primary.start();
        production.twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 02:30Z', 101)");

        TestDatabase db = rig.db;
        // As if the nodes had come in by another interface than this session.
        db.execute("SELECT shardline.become_original(); UPDATE shardline.original SET address = '192.0.2.1'");
        production.primary.stopFast();
        production.primary.start();
        production.twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 02:30Z', 102)");
    }

    private void failOverTo(EmbeddedServer successor) {
        production.primary.stopImmediately();
        production.address.moveTo(successor);
    }

    private void assertAllGoesOn() {
        long start = System.nanoTime();
        production.awaitWrites(rig.db);
        System.out.println("Writes went on after " + Duration.ofNanos(System.nanoTime() - start));
        rig.clock.advance(Duration.ofDays(1));
        await().atMost(PROMISED).ignoreExceptions().untilAsserted(() -> {
            rig.run(Job.PRECREATE);
            rig.run(Job.ARCHIVE);
        });
        assertThat(rig.statesBefore(Rig.hour(3))).containsExactly("archived", "archived", "archived");
        production.twin.assertSame(
                "INSERT INTO {t} VALUES ('" + rig.clock.instant() + "', 200), ('2026-01-01 00:30Z', 201)");
        production.twin.assertSameRows();
    }
}
