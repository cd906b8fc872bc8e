package io.shardline.integration.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.Answer;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.ServiceProcess;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The faults that come with a promise of their own, beyond the ledger's. */
record Drills(Cluster cluster) {
    private static final Duration FAILOVER = Duration.ofSeconds(30);

    /** Longer than a frozen node can keep a lock. */
    private static final Duration HANG = Duration.ofSeconds(20);

    /** Enough that some try the frozen node first. */
    private static final int NEW_SESSIONS = 6;

    /** Nobody runs claim. */
    void failOver(ServiceProcess survivor) {
        cluster.pair.failOver();
        Instant promoted = Instant.now();
        await("writes and jobs after a failover")
                .atMost(FAILOVER)
                .ignoreExceptions()
                .untilAsserted(() -> {
                    cluster.coordinator().execute("SELECT shardline.require_original()");
                    assertThat(survivor.job("precreate", Map.of()).statusCode()).isEqualTo(200);
                });
        System.out.println(
                Instant.now() + " writes and jobs went on after " + Duration.between(promoted, Instant.now()));
        cluster.pair.addStandby();
    }

    /** The ledger would show any of these writes. Those to local partitions succeed, and stay in the copy. */
    void writeToCopy(boolean promoted) throws SQLException {
        EmbeddedServer primary = cluster.pair.primary();
        try (EmbeddedServer server = promoted ? primary.startPromotedCopy() : primary.startSnapshot()) {
            TestDatabase copy = cluster.coordinator().on(server);
            List<String> outcomes = new ArrayList<>();
            try (Connection session = copy.connect()) {
                writes().forEach(write -> outcomes.add(Answer.of(session, write).sqlState()));
            }
            assertThat(outcomes).as("writes to a copy").contains("55000");
            try (LifecycleNode line =
                    LifecycleNode.open(cluster.settingsFor(copy), Clock.systemUTC(), FaultPoints.NONE)) {
                assertThatThrownBy(() -> line.run(JobRequest.of(Job.ARCHIVE, "soak"), JobProgress.NONE))
                        .hasMessageContaining("claim --clone");
            }
        }
    }

    private static Stream<String> writes() {
        return Stream.concat(
                        Stream.of("date_trunc('hour', now())"),
                        IntStream.range(0, Cluster.HOURS).mapToObj(hour -> "timestamptz '" + Cluster.hour(hour) + "'"))
                .flatMap(start -> Stream.of(
                                "INSERT INTO events (ts, batch, line) VALUES (%s, 999999999, 0)",
                                "UPDATE events SET version = -1 WHERE ts >= %1$s AND ts < %1$s + interval '1 hour'",
                                "DELETE FROM events WHERE ts >= %1$s AND ts < %1$s + interval '1 hour'")
                        .map(write -> write.formatted(start)));
    }

    /** The node stays frozen until each new session has had an answer or an error. */
    void freeze(ServiceProcess node) {
        node.signal("STOP");
        try {
            CompletableFuture<?>[] sessions = Stream.generate(
                            () -> CompletableFuture.runAsync(this::readOldHours, work -> new Thread(work).start()))
                    .limit(NEW_SESSIONS)
                    .toArray(CompletableFuture[]::new);
            assertThat(CompletableFuture.allOf(sessions))
                    .as("new sessions beside a frozen node")
                    .succeedsWithin(HANG);
        } finally {
            node.signal("CONT");
        }
    }

    private void readOldHours() {
        try (Connection session = cluster.coordinator().connect()) {
            Answer.rows(session, "SELECT count(*) FROM events WHERE ts < '" + Cluster.hour(Cluster.HOURS) + "'");
        } catch (SQLException e) {
            System.out.println(Instant.now() + " beside a frozen node: " + e.getSQLState() + " " + e.getMessage());
        }
    }
}
