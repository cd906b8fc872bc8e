package io.shardline.integration.adopt;

import static io.shardline.lifecycle.job.Job.ADOPT;
import static io.shardline.lifecycle.job.JobOption.COLUMN;
import static io.shardline.lifecycle.job.JobOption.TABLE;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class InterruptedAdoptionTest {
    private static final String TRACES = """
            SELECT conname FROM pg_constraint WHERE conname LIKE 'shardline\\_adopting%' OR (conname = 'shardline_range' AND NOT convalidated)
            UNION ALL SELECT proname FROM pg_proc WHERE proname LIKE 'shardline\\_adopting%'
            UNION ALL SELECT relname FROM pg_class WHERE relname LIKE 'shardline\\_adopting%'
            """;

    private final Rig rig = Rig.withShards(0);
    private final TestDatabase db = rig.db;

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void aNodeThatDiesAnywhereLeavesNothingThatRefusesRowsAndTheNextRunFinishes() {
        List<String> points = Stream.concat(
                        Stream.of("inside cutover"),
                        Stream.of(
                                        "lift tripwire",
                                        "drop tripwire",
                                        "create tripwire",
                                        "lay tripwire",
                                        "validate tripwire",
                                        "cutover",
                                        "index leaf",
                                        "validate range")
                                .flatMap(action -> Stream.of("before " + action, "after " + action)))
                .toList();
        List<Twin> twins =
                points.stream().map(point -> table(point.replace(' ', '_'))).toList();
        rig.start();
        for (int i = 0; i < points.size(); i++) {
            Twin twin = twins.get(i);
            if (points.get(i).matches(".* (lift|drop) tripwire")) {
                // Leaves something for the next run to remove.
                dieAt("after lay tripwire", twin);
            }
            dieAt(points.get(i), twin);
            if (db.value("SELECT relkind FROM pg_class WHERE oid = '" + twin.table() + "'::regclass")
                    .equals("r")) {
                twin.assertSame("INSERT INTO {t} VALUES ('2099-01-01', -1), ('1999-01-01', -1), (NULL, -1)");
                twin.assertSame("DELETE FROM {t} WHERE v = -1");
            }
            twin.assertSame("INSERT INTO {t} VALUES ('2026-01-11', 2)");

            rig.run(ADOPT, TABLE, twin.table(), COLUMN, "ts");

            twin.assertSameRows();
            assertThat(db.rows(TRACES)).as(points.get(i)).isEmpty();
        }
        assertThat(db.number("SELECT count(*) FROM pg_class WHERE relname LIKE 'shardline\\_slices%'"))
                .isEqualTo(points.size());
        rig.assertNothingIsLeftOver();
    }

    @Test
    void aRowOutsideThePlannedRangeIsAcceptedAndUndoesTheAdoption() {
        Twin twin = table("log");
        TestDatabase writer = db.asNewRole();
        db.execute("GRANT INSERT ON log, log_twin TO " + writer.user());
        rig.start();
        at(
                "before cutover",
                () -> new Twin(writer, "log", "log_twin").assertSame("INSERT INTO {t} VALUES ('2026-01-02', 1)"));

        assertThat(rig.failure(ADOPT, COLUMN, "ts")).contains("outside the planned range");

        assertThat(db.rows(TRACES)).isEmpty();
        rig.faults = FaultPoints.NONE;
        rig.run(ADOPT, COLUMN, "ts");
        assertThat(twin.assertSame("SELECT * FROM {t} WHERE ts < '2026-01-03'")).hasSize(1);
    }

    @Test
    void whatChangesDuringTheAdoptionIsNoticed() {
        table("log");
        rig.start();
        at("before cutover", () -> db.execute("CREATE MATERIALIZED VIEW m AS TABLE log"));
        assertThat(rig.failure(ADOPT, COLUMN, "ts")).contains("materialized view public.m");
        db.execute("DROP MATERIALIZED VIEW m");

        at("before cutover", () -> db.execute("INSERT INTO log VALUES ('2026-03-01', -1)"));
        assertThat(rig.failure(ADOPT, COLUMN, "ts")).contains("outside the planned range");
        db.execute("DELETE FROM log WHERE v = -1");

        at("before cutover", () -> db.execute("ALTER TABLE log RENAME ts TO was; ALTER TABLE log ADD ts timestamptz"));
        assertThat(rig.failure(ADOPT, COLUMN, "ts")).contains("changed during the adoption");
        assertThat(db.rows(TRACES)).isEmpty();
    }

    @Test
    void anInterruptedArchivalKeepsItsSlicesAndCopiesOnlyThoseThatChanged() {
        Twin twin = table("log");
        rig.workers = 1;
        rig.policies.get(0).interval = PartitionInterval.DAY;
        rig.clock.advance(Duration.ofDays(1));
        rig.start().run(ADOPT, COLUMN, "ts");
        rig.clock.advance(Duration.ofDays(8));
        AtomicInteger exports = new AtomicInteger();
        at("before export", () -> {
            if (exports.incrementAndGet() == 3) {
                throw new IllegalStateException("The store is full");
            }
        });
        rig.failure(Job.ARCHIVE);
        twin.assertSame("UPDATE {t} SET v = 2");

        rig.run(Job.ARCHIVE);

        assertThat(exports).as("three, then the failed and the changed one").hasValue(5);
        assertThat(rig.statesBefore(Rig.hour(12 * 24))).containsExactly("archived", "archived", "archived");
        twin.assertSameRows();
    }

    private Twin table(String name) {
        db.execute("CREATE TABLE " + name + " AS SELECT '2026-01-10'::timestamptz AS ts, 1 AS v");
        rig.manage(name).precreate = Duration.ZERO;
        return Twin.create(db, name, name + "_twin");
    }

    private void at(String moment, Runnable action) {
        rig.faults = point -> {
            if (point.equals(moment)) {
                action.run();
            }
        };
    }

    /** Nothing durable happens after the point, so the node cannot clean up either. */
    private void dieAt(String moment, Twin twin) {
        AtomicBoolean dead = new AtomicBoolean();
        rig.faults = point -> {
            if (dead.get() || point.equals(moment)) {
                dead.set(true);
                throw new IllegalStateException("died " + moment);
            }
        };
        assertThat(rig.failure(ADOPT, TABLE, twin.table(), COLUMN, "ts")).contains("died " + moment);
        rig.faults = FaultPoints.NONE;
    }
}
