package io.shardline.integration.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.archiver.store.S3Settings;
import io.shardline.archiver.store.Store;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.integration.Rig;
import io.shardline.integration.Traffic;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.GatewayNode;
import io.shardline.support.DatabaseException;
import io.shardline.support.FaultPoints;
import io.shardline.table.archive.FileKeys;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.S3Server;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.FileSystemUtils;

class ClusterTest {
    @Test
    void aJobSpreadsOverAllNodesWithinTheLimitOfEachShard() {
        try (Rig rig = Rig.withShards(2)) {
            Twin twin = rig.events();
            rig.workers = 1;
            rig.workersPerShard = 2;
            Set<Integer> exporting = ConcurrentHashMap.newKeySet();
            AtomicLong mostOnAShard = new AtomicLong();
            IntFunction<FaultPoints> faults = node -> point -> {
                if (point.equals("before export")) {
                    exporting.add(node);
                    await().atMost(Duration.ofMinutes(1)).until(() -> exporting.size() == 3);
                    mostOnAShard.accumulateAndGet(
                            rig.db.number(
                                    "SELECT count(*) FROM shardline.lease WHERE shard IS NOT NULL GROUP BY shard ORDER BY 1 DESC LIMIT 1"),
                            Math::max);
                }
            };
            rig.start().fill(twin, 12, 10);
            rig.faults = faults.apply(0);
            rig.addNode(faults.apply(1));
            rig.addNode(faults.apply(2));

            rig.run(Job.ARCHIVE);

            assertThat(rig.db.number("SELECT count(*) FROM shardline.node WHERE steps_done > 0"))
                    .isEqualTo(3);
            assertThat(mostOnAShard).hasValue(2);
            assertThat(rig.statesBefore(Rig.NOW)).hasSize(12).containsOnly("archived");
            twin.assertSameRows();
            rig.assertNothingIsLeftOver();
        }
    }

    @Test
    void aNodeTakesTheShardThatItIsNearFirst() {
        try (Rig rig = Rig.withShards(2)) {
            rig.near = List.of("s2");
            Twin twin = rig.events();
            rig.start().fill(twin, 4, 1);

            List<String> plan = rig.run(Job.ARCHIVE, JobOption.DRY_RUN, true).steps();

            List<String> near = rig.db.rows(
                    "SELECT to_char(range_start, 'HH24') FROM shardline.partitions WHERE shard = 's2' ORDER BY 1");
            assertThat(plan.subList(0, 2))
                    .zipSatisfy(near, (step, hour) -> assertThat(step).contains("T" + hour + ":00:00Z to"));
            assertThat(rig.files()).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"before watch", "before store file", "before stage", "before swap", "before drop table"})
    void aNodeThatComesBackFromAStallChangesNothing(String moment) {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 1, 10);
            AtomicReference<List<String>> finished = new AtomicReference<>();
            // Until the stall, the serving node must not help, or it might make the copy first.
            rig.faults = point -> {
                if (point.equals("before mark")) {
                    throw new LeaseTakenException();
                }
            };
            FaultPoints stall = point -> {
                if (point.equals(moment) && finished.get() == null) {
                    rig.faults = FaultPoints.NONE;
                    rig.db.execute("UPDATE shardline.lease SET expires_at = now() WHERE resource LIKE 'partition%'");
                    twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 00:30Z', 100)");
                    rig.run(Job.ARCHIVE);
                    finished.set(rig.files());
                }
            };

            try (LifecycleNode stalled = LifecycleNode.open(rig.settings(), rig.clock, stall)) {
                stalled.run(Rig.request(Job.ARCHIVE), JobProgress.NONE);
            }

            assertThat(rig.files()).isEqualTo(finished.get()).hasSize(1);
            twin.assertSameRows();
            rig.assertNothingIsLeftOver();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"after stage", "after swap"})
    void aCommitWhoseAnswerIsLostDeletesNothingThatItPublished(String moment) {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 1, 10);
            rig.faults = point -> {
                if (point.equals(moment)) {
                    throw new DatabaseException(new SQLException("The connection was lost", "08006"));
                }
            };

            assertThat(rig.failure(Job.ARCHIVE)).contains("connection was lost");

            assertThat(rig.statesBefore(Rig.NOW)).containsExactly("archived");
            twin.assertSameRows();
        }
    }

    @Test
    void aNodeWithAStoreOfItsOwnFindsOutAtOnce() throws IOException {
        try (Rig rig = Rig.withShards(0)) {
            rig.start();
            Path shared = rig.store;
            rig.store = rig.home.resolve("empty");
            assertThatThrownBy(() -> rig.addNode(FaultPoints.NONE)).hasMessageContaining("same shared folder");

            rig.stop();
            rig.store = rig.home.resolve("copy");
            FileSystemUtils.copyRecursively(shared, rig.store);
            rig.start();
            rig.store = shared;
            assertThatThrownBy(() -> rig.addNode(FaultPoints.NONE)).hasMessageContaining("does not share the store");
        }
    }

    @Test
    void queriesGoOnWhenANodeLeavesAndWhenTheGatewaysPasswordChanges() throws Exception {
        try (Rig rig = Rig.withShards(0)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 1, 10);
            rig.run(Job.ARCHIVE);
            try (Traffic traffic = new Traffic(rig.db).read("SELECT count(*) FROM events")) {
                GatewayNode second = rig.addNode(FaultPoints.NONE);
                rig.stop(rig.node());
                traffic.awaitTurns();
                second.lifecycle().rotateGatewayPassword();
            }
        }
    }

    @Test
    void aShardsPasswordIsRotatedInItsUserMapping() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            TestDatabase login = rig.shards.get("s1").asNewRole();
            rig.shards.get("s1").execute("GRANT CREATE ON DATABASE " + login.name() + " TO " + login.user());
            rig.shards.put("s1", login);
            rig.start().fill(twin, 1, 10);
            login.execute("ALTER ROLE " + login.user() + " PASSWORD 'it''s new'");
            rig.shards.put("s1", new TestDatabase(login.port(), login.name(), login.user(), "it's new"));

            rig.addNode(FaultPoints.NONE).lifecycle().run(Rig.request(Job.PRECREATE), JobProgress.NONE);
            rig.run(Job.VERIFY);

            twin.assertSameRows();
        }
    }

    @Test
    void emptyFutureHoursLeaveAShardThatIsDown() {
        try (EmbeddedServer server = EmbeddedServer.launch();
                Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.shards.put("s2", server.createDatabase());
            rig.policies.get(0).precreate = Duration.ofHours(6);
            rig.start().run(Job.PRECREATE);
            List<String> onS2 =
                    rig.db.rows("SELECT range_start FROM shardline.partitions WHERE shard = 's2' AND range_start > '"
                            + Rig.NOW + "' ORDER BY 1");
            twin.assertSame("INSERT INTO {t} VALUES ('" + onS2.get(0) + "', 1)");
            server.stopImmediately();
            rig.clock.advance(Duration.ofMinutes(1));

            rig.run(Job.PRECREATE);

            twin.assertSame("INSERT INTO {t} VALUES ('" + onS2.get(1) + "', 2), ('" + onS2.get(2) + "', 3)");
            twin.assertSame("SELECT * FROM {t} WHERE ts >= '" + onS2.get(1) + "'");
            assertThatThrownBy(twin::assertSameRows).hasMessageContaining("shardline_shard_s2");
            rig.clock.advance(Duration.ofHours(4));
            rig.attempt(Job.PRECREATE);
            assertThat(rig.db.rows("SELECT DISTINCT shard FROM shardline.partitions WHERE range_start > '" + onS2.get(0)
                            + "'"))
                    .containsExactly("s1");
            server.start();
            twin.assertSameRows();
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> rig.attempt(Job.ARCHIVE).failures().isEmpty());
            rig.assertNothingIsLeftOver();
        }
    }

    @Test
    void jobsRunOnS3AndAnErasureEmptiesEveryCache() throws IOException {
        Assumptions.assumeTrue(S3Server.isInstalled());
        try (S3Server server = S3Server.launch();
                Rig rig = Rig.withShards(1)) {
            rig.s3 = new S3Settings(
                    S3Server.BUCKET,
                    "line",
                    server.endpoint(),
                    S3Server.REGION,
                    () -> S3Server.ACCESS_KEY,
                    server::secretKey,
                    rig.home.resolve("cache"),
                    1 << 20);
            Twin twin = rig.events();
            rig.start().fill(twin, 3, 10);
            rig.run(Job.ARCHIVE);
            Store other = rig.addNode(FaultPoints.NONE).lifecycle().store().unwrap();
            for (String key : rig.files()) {
                other.open(key).close();
            }
            twin.assertSameRows();

            rig.run(Job.ERASE, JobOption.TABLE, "events", JobOption.WHERE, "id = 15");

            assertThat(other.cached()).isNotEmpty().isSubsetOf(rig.files());
            assertThat(rig.lifecycle().store().unwrap().cached()).isSubsetOf(rig.files());
            rig.db.execute("DELETE FROM twin WHERE id = 15");
            twin.assertSameRows();
            rig.run(Job.VERIFY);
            rig.assertNothingIsLeftOver();

            String folder = FileKeys.folderOf(rig.files().get(0));
            assertThat(other.list(folder + "/").stream().map(key -> "s3://archive/line/" + key))
                    .containsExactlyInAnyOrderElementsOf(rig.db.rows("SELECT path FROM shardline.files"));
            rig.stop();
            try (Rig rebuilt = Rig.withShards(0)) {
                rebuilt.s3 = rig.s3;
                rebuilt.events();
                rebuilt.start().run(Job.RECOVER);
                assertThat(rebuilt.db.rows("TABLE events ORDER BY id"))
                        .isEqualTo(rig.db.rows("TABLE twin ORDER BY id"));
            }
        }
    }

    @Test
    void statisticsOfForeignPartitionsAreKeptFresh() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 3, 500);
            rig.run(Job.ARCHIVE, JobOption.TO, Rig.hour(2));
            rig.shards.get("s1").execute("ANALYZE");

            rig.run(Job.ANALYZE);

            assertThat(
                            rig.db.rows(
                                    "SELECT reltuples FROM pg_class WHERE relkind = 'f' AND relispartition AND relname LIKE 'events%' ORDER BY relname"))
                    .containsExactly("1000", "500");
            assertThat(rig.db.rows("SELECT row_count FROM shardline.partitions WHERE bytes > 0"))
                    .containsExactly("500", "500", "500");
            assertThat(rig.run(Job.ANALYZE).summary()).contains("analyzed: 0");
        }
    }
}
