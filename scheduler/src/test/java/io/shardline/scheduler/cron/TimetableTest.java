package io.shardline.scheduler.cron;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.catalog.Migrations;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.TestDatabase;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TimetableTest {
    private static final CronLine FAR_OFF = line("0 0 0 1 1 ? 2099", "archive");
    private static final String MAKE_DUE =
            "UPDATE shardline.qrtz_triggers SET start_time = 1000, next_fire_time = 1000";

    private final TestDatabase database = PostgresServer.shared().createDatabase();
    private final Endpoint endpoint = Endpoint.of(database.url(), database.user(), database.password());
    private final Queue<Timetable> nodes = new ConcurrentLinkedQueue<>();
    private final BlockingQueue<CronLine> fired = new LinkedBlockingQueue<>();
    private final AtomicInteger refusals = new AtomicInteger();
    private volatile boolean runsSucceed = true;

    @AfterEach
    void stop() {
        nodes.forEach(Timetable::close);
        database.close();
    }

    @Test
    void threeNodesStartTogetherOnAnEmptyCatalogAndShareEachFiring() throws InterruptedException {
        CronLine everySecond = line("* * * * * ?", "verify");
        Stream.generate(() -> CompletableFuture.runAsync(() -> node(everySecond), task -> new Thread(task).start()))
                .limit(3)
                .toList()
                .forEach(CompletableFuture::join);
        fired.clear();
        long start = System.nanoTime();
        for (int firing = 0; firing < 4; firing++) {
            assertThat(fired.poll(20, SECONDS)).isEqualTo(everySecond);
        }
        assertThat(System.nanoTime() - start).as("time for four firings").isGreaterThan(SECONDS.toNanos(2));
        assertThat(database.number("SELECT count(*) FROM shardline.qrtz_scheduler_state"))
                .isEqualTo(3);
    }

    @Test
    void aFiringMissedWhileDownRunsAtStart() throws InterruptedException {
        node(FAR_OFF).close();
        database.execute(MAKE_DUE);
        Timetable restarted = node(FAR_OFF);
        assertThat(fired.poll(20, SECONDS)).isEqualTo(FAR_OFF);
        awaitRegularFiring(restarted);
        assertThat(fired).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                MAKE_DUE + ", trigger_state = 'BLOCKED'",
                MAKE_DUE + ", trigger_state = 'ACQUIRED'",
                MAKE_DUE + ", trigger_state = 'ERROR'",
                "DELETE FROM shardline.qrtz_simple_triggers; DELETE FROM shardline.qrtz_triggers"
            })
    void aStuckOrMissingTriggerIsRepaired(String damage) throws InterruptedException {
        Timetable node = node(FAR_OFF);
        database.execute(damage);
        node.repair();
        assertThat(fired.poll(20, SECONDS)).isEqualTo(FAR_OFF);
        awaitRegularFiring(node);
    }

    @Test
    void aRunThatDoesNotEndWellIsBookedAgainSoon() throws InterruptedException {
        runsSucceed = false;
        CronLine precreate = line("0 0 0 1 1 ? 2099", "precreate");
        Timetable node = node(precreate);
        assertThat(fired.poll(20, SECONDS)).as("precreate runs at start").isEqualTo(precreate);
        assertThat(node.firings().get(0).next())
                .isBetween(Instant.now(), Instant.now().plusSeconds(60));
    }

    @Test
    void aRunThatMeetsAFailoverIsTriedAgainWithinSeconds() throws InterruptedException {
        refusals.set(1);
        CronLine precreate = line("0 0 0 1 1 ? 2099", "precreate");
        Timetable node = node(precreate);
        assertThat(fired.poll(20, SECONDS)).isEqualTo(precreate);
        awaitRegularFiring(node);
    }

    @Test
    void theLatestCrontabReplacesTheScheduleOfAllNodes() {
        Timetable first = node(FAR_OFF);
        node(line("0 0 0 1 1 ? 2098", "retain"));
        first.repair();
        assertThat(first.firings()).extracting(Timetable.Firing::job).containsExactly("retain");
    }

    private static void awaitRegularFiring(Timetable node) {
        await().until(() -> Instant.parse("2099-01-01T00:00:00Z")
                .equals(node.firings().get(0).next()));
    }

    private Timetable node(CronLine line) {
        try (Database coordinator = new Database("coordinator", endpoint, 3)) {
            Migrations.apply(coordinator);
        }
        Timetable node = new Timetable(endpoint, due -> {
            if (refusals.getAndDecrement() > 0) {
                throw Kind.WRONG_IDENTITY.error("This coordinator was promoted", "");
            }
            return fired.add(due) && runsSucceed;
        });
        nodes.add(node);
        node.publish(List.of(line));
        node.start();
        return node;
    }

    private static CronLine line(String schedule, String job) {
        return new CronLine(schedule, ZoneId.of("UTC"), job, CronLine.ALL_TABLES);
    }
}
