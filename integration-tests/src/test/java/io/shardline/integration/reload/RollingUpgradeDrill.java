package io.shardline.integration.reload;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Traffic;
import io.shardline.support.Resources;
import io.shardline.testkit.Answer;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.ServiceProcess;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Upgrades a cluster of the last release node by node, under traffic. It needs that release's jar, so it has a name that
 * the build does not pick up by itself:
 *
 * <pre>
 * mvn verify -pl integration-tests -am -Dtest=none -Dsurefire.failIfNoSpecifiedTests=false \
 *     -Dit.test=RollingUpgradeDrill -Dfailsafe.failIfNoSpecifiedTests=false -Dshardline.released.jar=/path/to/shardline.jar
 * </pre>
 */
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class RollingUpgradeDrill {
    private static final int DAYS = 100;

    /** So many days of the history are filled only while both releases serve. */
    private static final int BACKFILLED = 3;

    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final List<String> QUICK_START = List.of("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");
    private static final String TOTALS = "SELECT tenant, count(*), sum(id) FROM {t} WHERE id > 0 GROUP BY 1 ORDER BY 1";

    private static final String ONE_DAY = "SELECT * FROM {t} WHERE ts >= '%s' AND ts < '%s' AND id > 0";

    private static final String CONFIG = """
            shardline:
              coordinator: {url: '%s', user: app, password: '%s'}
              shards: {s1: {url: '%s', user: app, password: '%s'}}
              archive: {store: store, drop-source-after: 2s, delete-files-after: 2s}
              gateway: {port: "${GATEWAY_PORT}", memory: 128MB, temporary-folder: temporary}
              node: {name: "${NODE}"}
              api-token: "${TOKEN}"
              crontab: shardline.cron
              tables:
                - {name: public.events, interval: 12h, precreate: 1d, archive-after: 2d}
            server: {port: "${HTTP_PORT}"}
            """;

    /** The new nodes change the password when they take the last released node off the list of gateways. */
    private static final String ROTATED =
            "SELECT count(*) FROM shardline.installation WHERE rotated_at > '2000-01-01Z'";

    private static final String SHARED_FILES = """
            SELECT count(*) FROM (SELECT FROM shardline.range_partition WHERE state = 'archived' GROUP BY segment_id HAVING count(*) > 1) shared
            """;

    private static final String FILE_FORMATS = """
            SELECT DISTINCT coalesce(file_info::jsonb ->> 'format', '1') FROM shardline.segment WHERE shard IS NULL AND due_at IS NULL
                AND id IN (SELECT segment_id FROM shardline.range_partition)
            """;

    private final Resources resources = new Resources();
    private final TestDatabase db = resources.add(PostgresServer.shared().createDatabase());
    private final Instant today = Instant.now().truncatedTo(ChronoUnit.DAYS);
    private final List<ServiceProcess> released = new ArrayList<>();
    private Path config;
    private Twin twin;

    @BeforeEach
    void runTheRelease(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path home) throws IOException {
        Path jar = Path.of(requireNonNull(
                System.getProperty("shardline.released.jar"), "Set shardline.released.jar to the last release's jar"));
        TestDatabase shard = resources.add(PostgresServer.shared().createDatabase());
        db.execute("""
                CREATE TABLE events (ts timestamptz NOT NULL, id bigint NOT NULL, tenant integer, note text) PARTITION BY RANGE (ts);
                CREATE INDEX ON events (id)
                """);
        twin = Twin.create(db, "events", "twin");
        // In the release, two archive runs that overlap fail each other, so the drill asks for each.
        Files.writeString(home.resolve("shardline.cron"), "*/20 * * * * ? precreate *\n");
        config = Files.writeString(
                home.resolve("shardline.yaml"),
                CONFIG.formatted(db.url(), db.password(), shard.url(), shard.password()));
        for (String name : List.of("old1", "old2")) {
            released.add(resources.add(ServiceProcess.ofJar(jar, name, config, QUICK_START)));
        }
        released.forEach(ServiceProcess::awaitReady);
        run(released.get(0), "precreate", Map.of());
        fill(released.get(0), DAYS - BACKFILLED, 0, "n");
    }

    @AfterEach
    void stop() {
        resources.close();
    }

    @Test
    void noStatementFails() throws InterruptedException {
        try (Traffic traffic = traffic()) {
            ServiceProcess upgraded = upgradeAllButOne(traffic);
            stop(released.get(1));
            regroup(upgraded, traffic);
        }
        twin.assertSameRows();
    }

    /** A statement that a frozen gateway is answering fails in any release, so traffic rests until its lease has lapsed. */
    @Test
    void aReleasedNodeThatWasFrozenCanNeitherActNorAnswer() throws InterruptedException, SQLException {
        List<Connection> early = new ArrayList<>();
        for (int session = 0; session < 6; session++) {
            early.add(resources.add(db.connect()));
            Answer.rows(early.get(session), TOTALS.replace("{t}", "events"));
        }
        ServiceProcess upgraded;
        try (Traffic traffic = traffic()) {
            upgraded = upgradeAllButOne(traffic);
        }
        ServiceProcess frozen = released.get(1);
        frozen.signal("STOP");
        await().atMost(PATIENCE).until(() -> format() == 2 && db.number(ROTATED) == 1);

        try (Traffic traffic = traffic()) {
            regroup(upgraded, traffic);
            String options = gatewayOptions();
            frozen.signal("CONT");
            await().atMost(PATIENCE).until(() -> frozen.log().contains("Upgrade this node"));

            assertThat(frozen.job("archive", Map.of()).statusCode()).isNotEqualTo(200);
            for (Connection session : early) {
                Answer answer = Answer.of(session, TOTALS.replace("{t}", "events"));
                assertThat(
                                answer.sqlState() == null
                                        ? answer.rows()
                                        : Answer.rows(session, TOTALS.replace("{t}", "events")))
                        .as("at most one error, and never another answer")
                        .isEqualTo(twin.assertSame(TOTALS));
            }
            run(upgraded, "verify", Map.of());
            assertThat(gatewayOptions()).isEqualTo(options);
            assertThat(db.rows("SELECT resource FROM shardline.lease WHERE holder LIKE 'old%' AND expires_at > now()"))
                    .isEmpty();
        }
        twin.assertSameRows();
    }

    /** Ends with two new nodes and one released, which have worked together and started nothing new. */
    private ServiceProcess upgradeAllButOne(Traffic traffic) {
        ServiceProcess first = startNew("new1");
        traffic.awaitTurns();
        stop(released.get(0));
        startNew("new2");
        fill(first, DAYS, DAYS - BACKFILLED, "-1000000 - n");
        traffic.awaitTurns();

        assertThat(format()).isEqualTo(1);
        assertThat(db.rows(FILE_FORMATS)).containsExactly("1");
        assertThat(db.number("SELECT count(*) FROM shardline.block_group")).isZero();
        assertThat(blocks()).isGreaterThan(DAYS);
        assertSameHistory();
        return first;
    }

    private void regroup(ServiceProcess node, Traffic traffic) {
        await().atMost(PATIENCE).until(() -> format() == 2);
        run(node, "archive", Map.of());
        String files = "SELECT count(DISTINCT segment_id) FROM shardline.range_partition WHERE state = 'archived'";
        // The present month keeps its days, and so does the last one until all of it is archived.
        assertThat(blocks()).isLessThan(45);
        assertThat(db.number(files)).isLessThan(45);
        traffic.awaitTurns();
        assertThat(db.number(SHARED_FILES)).isPositive();
        assertThat(db.rows(FILE_FORMATS)).containsExactly("2");
        assertSameHistory();
    }

    /** Scans of everything and late rows come every few seconds. Without a break they would keep any swap out. */
    private Traffic traffic() {
        String late = "'" + daysAgo(DAYS - 20) + "'::timestamptz + {n} % 3 * interval '20 days'";
        List<String> totals = twin.assertSame(TOTALS);
        return new Traffic(db)
                .write(twin, "INSERT INTO {t} VALUES (now(), -1, {n}, 'live')")
                .write(twin, "INSERT INTO {t} SELECT " + late + ", -2, {n}, 'late' WHERE {n} % 400 = 0")
                .repeat((session, turn) -> {
                    int day = 1 + turn % (DAYS - BACKFILLED);
                    twin.assertSameAnswer(session, ONE_DAY.formatted(daysAgo(day), daysAgo(day - 1)));
                    if (turn % 100 == 0) {
                        assertThat(Answer.rows(session, TOTALS.replace("{t}", "events")))
                                .isEqualTo(totals);
                    }
                });
    }

    /** The rows that traffic does not write. */
    private void assertSameHistory() {
        assertThat(twin.assertSame("SELECT * FROM {t} WHERE id NOT IN (-1, -2)"))
                .hasSize(DAYS * 96);
    }

    private void fill(ServiceProcess node, int fromDaysAgo, int toDaysAgo, String id) {
        run(node, "precreate", Map.of("from", daysAgo(fromDaysAgo), "to", daysAgo(toDaysAgo)));
        twin.assertSame("""
                INSERT INTO {t} SELECT '%s'::timestamptz + (n - 1) * interval '15 min', %s, n %% 7, 'note ' || n
                FROM generate_series(1, %d) n
                """.formatted(daysAgo(fromDaysAgo), id, (fromDaysAgo - toDaysAgo) * 96));
        run(released.get(1), "archive", Map.of());
    }

    /** A job may meet a lock or a partition that is being written to, and then asks for another run. */
    private static void run(ServiceProcess node, String job, Map<String, ?> options) {
        HttpResponse<String> answer = node.job(job, options);
        for (int tries = 1; tries < 5 && answer.statusCode() == 409; tries++) {
            answer = node.job(job, options);
        }
        assertThat(answer.statusCode()).as(answer.body()).isEqualTo(200);
    }

    private ServiceProcess startNew(String name) {
        return resources.add(new ServiceProcess(name, config, QUICK_START)).awaitReady();
    }

    private static void stop(ServiceProcess node) {
        node.signal("TERM");
        assertThat(node.handle().onExit()).succeedsWithin(PATIENCE);
    }

    private Instant daysAgo(int days) {
        return today.minus(Duration.ofDays(days));
    }

    private long format() {
        return db.number("SELECT format FROM shardline.installation");
    }

    private long blocks() {
        return db.number("SELECT count(*) FROM shardline.block");
    }

    /** With the password, which a released node would set too. */
    private String gatewayOptions() {
        return db.value("""
                SELECT srvoptions || umoptions FROM pg_foreign_server JOIN pg_user_mappings USING (srvname)
                WHERE srvname = 'shardline_gateway'
                """);
    }
}
