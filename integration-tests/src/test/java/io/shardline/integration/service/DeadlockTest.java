package io.shardline.integration.service;

import static io.shardline.integration.Deployment.PAST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.scheduler.ShardlineService;
import io.shardline.support.Resources;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two nodes watch three shards. The application has a role of its own, whose sessions ours can neither see nor signal. */
class DeadlockTest {
    private static final String COMMITTED = "committed";
    private static final String CANCELLED = "57014";
    private static final String DEADLOCK = "40P01";
    private static final Instant ARCHIVED = PAST.minus(Duration.ofDays(1));
    private static final Resources RESOURCES = new Resources();
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();
    private static final List<ShardlineService> NODES = new ArrayList<>();
    private static Deployment line;
    private static TestDatabase application;

    private final List<Connection> sessions = new ArrayList<>();

    @BeforeAll
    static void start(@TempDir Path folder) throws IOException {
        line = RESOURCES.add(new Deployment(
                folder,
                Stream.generate(() -> RESOURCES.add(PostgresServer.shared().createDatabase()))
                        .limit(3)
                        .toArray(TestDatabase[]::new)));
        line.coordinator.execute("""
                CREATE TABLE events (ts timestamptz NOT NULL, id integer NOT NULL, n integer) PARTITION BY RANGE (ts);
                CREATE TABLE accounts AS SELECT 0 AS n; GRANT ALL ON events, accounts TO PUBLIC
                """);
        line.configure("public.api_calls,", "public.events, keys: [[id]],");
        NODES.addAll(List.of(line.serve(), line.serve()));
        precreate(ARCHIVED, 1);
        line.post("actuator/jobs/archive?wait", "");
        precreate(PAST, 3);
        line.coordinator.execute("INSERT INTO events SELECT range_start, id, 0 FROM shardline.partitions,"
                + " generate_series(1, 2) id WHERE state = 'hot' AND range_start < now() - interval '1 day'");
        application = line.coordinator.asNewRole();
    }

    /** A deadlock that a failed test left would outlive its clients. */
    @AfterEach
    void endSessions() throws SQLException {
        line.coordinator.asSuperuser().execute("SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted");
        for (Connection session : sessions) {
            session.abort(Runnable::run);
        }
    }

    @AfterAll
    static void stop() {
        RESOURCES.close();
        THREADS.shutdownNow();
    }

    @Test
    void aCycleOverThreeShardsHasOneVictimAndALongWaitBesideItNone() throws SQLException {
        Connection holder = begin(lock("s1", 2));
        CompletableFuture<String> patient = finish(begin(lock("s2", 2)), lock("s1", 2));
        CompletableFuture<String> behindIt = finish(begin(lock("s3", 2)), lock("s2", 2));
        Connection first = begin(lock("s1", 1));
        Connection second = begin(lock("s2", 1));
        Connection third = begin(lock("s3", 1));

        assertThat(outcomes(finish(first, lock("s2", 1)), finish(second, lock("s3", 1)), finish(third, lock("s1", 1))))
                .containsExactlyInAnyOrder(CANCELLED, COMMITTED, COMMITTED);

        assertThat(List.of(patient, behindIt)).noneMatch(CompletableFuture::isDone);
        holder.commit();
        assertThat(outcomes(patient, behindIt)).containsOnly(COMMITTED);
    }

    @Test
    void twoUpdatesInOppositeOrder() throws SQLException {
        long before = application.number("SELECT sum(n) FROM events");
        Connection first = begin(update("s1"));
        Connection second = begin(update("s2"));

        assertThat(outcomes(finish(first, update("s2")), finish(second, update("s1"))))
                .containsExactlyInAnyOrder(CANCELLED, COMMITTED);
        assertThat(application.number("SELECT sum(n) FROM events")).isEqualTo(before + 2);
    }

    @Test
    void aCycleThroughALocalTable() throws SQLException {
        Connection first = begin(update("s1"));
        Connection second = begin("UPDATE accounts SET n = n + 1");

        assertThat(outcomes(finish(first, "UPDATE accounts SET n = n + 1"), finish(second, update("s1"))))
                .containsExactly(COMMITTED, CANCELLED);
    }

    @Test
    void aCycleOnOneShardIsLeftToThatServer() throws SQLException {
        // Its own check comes after ours would.
        TestDatabase admin = line.coordinator.asSuperuser();
        String shard = admin.value("SELECT option_value FROM pg_foreign_server, pg_options_to_table(srvoptions)"
                + " WHERE srvname = 'shardline_shard_s1' AND option_name = 'dbname'");
        admin.execute("ALTER DATABASE " + shard + " SET deadlock_timeout = '3s'");
        Connection first = begin(lock("s1", 1));
        Connection second = begin(lock("s1", 2));
        admin.execute("ALTER DATABASE " + shard + " RESET deadlock_timeout");

        assertThat(outcomes(finish(first, lock("s1", 2)), finish(second, lock("s1", 1))))
                .containsExactlyInAnyOrder(DEADLOCK, COMMITTED);
    }

    @Test
    void aCycleThroughALateInsert() throws SQLException {
        String late = line.coordinator.value("SELECT oid::regclass FROM pg_class"
                + " WHERE relnamespace = 'shardline_data'::regnamespace AND relkind = 'r' AND relname LIKE '%late%'");
        Connection first = begin(update("s1"));
        Connection second = begin(line.coordinator, "LOCK TABLE " + late + " IN SHARE MODE");

        assertThat(outcomes(
                        finish(first, "INSERT INTO events VALUES ('" + ARCHIVED + "', 9, 0)"),
                        finish(second, update("s1"))))
                .containsExactly(DEADLOCK, COMMITTED);
    }

    @Test
    void aCycleThroughAnIngestRequest() throws SQLException {
        String insert = "INSERT INTO events VALUES ('%s', 7, 0)";
        Connection session = begin(insert.formatted(hourOn("s2")));
        CompletableFuture<Deployment.Reply> request = CompletableFuture.supplyAsync(
                () -> line.post("ingest/public.events", "ts,id\n%s,7\n%s,7\n".formatted(hourOn("s1"), hourOn("s2"))),
                THREADS);
        await().until(() -> line.coordinator.number(
                        "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'COPY%' AND backend_xid IS NOT NULL")
                == 2);

        assertThat(outcomes(finish(session, insert.formatted(hourOn("s1"))))).containsExactly(CANCELLED);
        assertThat(request.join().status()).isEqualTo(200);
    }

    @Test
    void aDeadlockThatBeganWhileNoNodeRanEndsWhenOneStarts() throws SQLException {
        NODES.forEach(ShardlineService::close);
        NODES.clear();
        Connection first = begin(update("s1"));
        Connection second = begin(update("s2"));
        CompletableFuture<String> one = finish(first, update("s2"));
        CompletableFuture<String> other = finish(second, update("s1"));
        await().until(() -> line.coordinator.number("SELECT count(*) FROM pg_locks WHERE NOT granted") == 2);

        NODES.addAll(List.of(line.serve(), line.serve()));

        assertThat(outcomes(one, other)).containsExactlyInAnyOrder(CANCELLED, COMMITTED);
    }

    private static void precreate(Instant from, int hours) {
        line.succeed(
                "run",
                "precreate",
                "--from",
                from.toString(),
                "--to",
                from.plus(Duration.ofHours(hours)).toString());
    }

    private static String hourOn(String shard) {
        return line.coordinator.value(
                "SELECT min(range_start) FROM shardline.partitions WHERE state = 'hot' AND shard = '" + shard + "'");
    }

    private static String update(String shard) {
        return "UPDATE events SET n = n + 1 WHERE id = 1 AND ts = '" + hourOn(shard) + "'";
    }

    private static String lock(String shard, int id) {
        return "SELECT * FROM events WHERE id = " + id + " AND ts = '" + hourOn(shard) + "' FOR UPDATE";
    }

    private Connection begin(String statement) throws SQLException {
        return begin(application, statement);
    }

    private Connection begin(TestDatabase database, String statement) throws SQLException {
        Connection session = database.connect();
        sessions.add(session);
        session.setAutoCommit(false);
        try (Statement first = session.createStatement()) {
            first.execute(statement);
        }
        return session;
    }

    /** Runs a last statement and commits, in the background. A failure gives its SQLSTATE. */
    private static CompletableFuture<String> finish(Connection session, String statement) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (Statement last = session.createStatement()) {
                        last.execute(statement);
                        session.commit();
                        return COMMITTED;
                    } catch (SQLException e) {
                        return e.getSQLState();
                    }
                },
                THREADS);
    }

    @SafeVarargs
    private static List<String> outcomes(CompletableFuture<String>... transactions) {
        await().atMost(Duration.ofSeconds(5))
                .until(() -> Stream.of(transactions).allMatch(CompletableFuture::isDone));
        return Stream.of(transactions).map(CompletableFuture::join).toList();
    }
}
