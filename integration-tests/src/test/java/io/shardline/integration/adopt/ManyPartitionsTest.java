package io.shardline.integration.adopt;

import static io.shardline.lifecycle.job.Job.ADOPT;
import static io.shardline.lifecycle.job.JobOption.MOVE_KEYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Rig;
import io.shardline.integration.Traffic;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

/** A table with more partitions than one short pause can move. */
class ManyPartitionsTest {
    private static final String CHILDREN =
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = 'log'::regclass ORDER BY 1";

    /** The last three days of October, and every day from then until tomorrow. */
    private static final String TABLE = """
            CREATE TABLE log (id int, ts timestamptz, v int, PRIMARY KEY (id, ts)) PARTITION BY RANGE (ts);
            CREATE INDEX ON log (v);
            CREATE TABLE rest PARTITION OF log DEFAULT;
            DO $$ BEGIN FOR n IN 0..75 LOOP
                EXECUTE format('CREATE TABLE day_%s PARTITION OF log FOR VALUES FROM (%L) TO (%L)',
                               n, date '2025-10-29' + n, date '2025-10-30' + n);
            END LOOP; END $$;
            INSERT INTO log SELECT n, '2025-10-29'::timestamptz + n * interval '1 hour', n FROM generate_series(0, 1780) n;
            CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.v = NEW.v + 1; RETURN NEW; END $$;
            CREATE TRIGGER bump BEFORE INSERT ON log FOR EACH ROW WHEN (NEW.id = -1) EXECUTE FUNCTION bump()
            """;

    @Test
    void theyMoveInSeveralPausesAndStayWholeWhereverTheNodeDies() throws InterruptedException {
        try (Rig rig = Rig.withShards(0)) {
            TestDatabase db = rig.db;
            db.execute(TABLE);
            Twin twin = Twin.create(db, "log", "twin");
            db.execute("ALTER TABLE log ADD CONSTRAINT later CHECK (v <> 5) NOT VALID");
            List<String> partitions = db.rows(CHILDREN);
            rig.manage("log");
            rig.start();

            failAt(rig, "before gather leaves", false);
            failAt(rig, "after gather leaves", false);
            assertThat(db.rows(CHILDREN)).as("a failure is undone").isEqualTo(partitions);
            for (String point : List.of("after gather leaves", "before scatter leaves", "after scatter leaves")) {
                failAt(rig, point, true);
                assertWorks(db, twin);
            }

            AtomicLong leftToTheCutover = new AtomicLong();
            try (Traffic traffic = new Traffic(db)) {
                traffic.write(twin, "INSERT INTO {t} VALUES (10000 + {n}, '2026-01-11 12:30', 0)")
                        .read("SELECT count(*), sum(v) FROM log WHERE ts >= '2025-10-30' AND ts < '2025-11-03'");
                rig.faults = point -> {
                    if (point.equals("before cutover")) {
                        leftToTheCutover.set(db.rows(CHILDREN).size());
                    } else if (point.equals("after finish block")) {
                        throw new IllegalStateException(point);
                    }
                };
                assertThat(rig.failure(ADOPT, MOVE_KEYS, true)).contains("after finish block");
            }
            assertThat(leftToTheCutover)
                    .as("three months, twelve days and the default")
                    .hasValue(16);
            rig.faults = FaultPoints.NONE;
            rig.run(ADOPT);

            assertWorks(db, twin);
            assertThat(
                            db.rows(
                                    "SELECT conname FROM pg_constraint WHERE conname LIKE 'shardline%' AND (conname <> 'shardline_range' OR NOT convalidated)"))
                    .isEmpty();
            Instant november = Instant.parse("2025-11-01T00:00:00Z");
            rig.run(Job.ARCHIVE, JobOption.TO, november);
            assertThat(rig.statesBefore(november)).containsExactly("archived", "archived", "archived");
            twin.assertSameRows();
            rig.assertNothingIsLeftOver();
        }
    }

    private static void assertWorks(TestDatabase db, Twin twin) {
        String insert = "INSERT INTO log VALUES (-1, '2025-10-30', 1) RETURNING v";
        assertThat(db.rows(insert)).containsExactly("2");
        assertThatThrownBy(() -> db.execute(insert)).hasMessageContaining("duplicate key");
        db.execute("DELETE FROM log WHERE id = -1");
        assertThat(twin.assertSame("SELECT * FROM {t} WHERE v = 5")).hasSize(1);
        twin.assertSameRows();
    }

    /** A node that dies does nothing durable after the point, so it cannot clean up. */
    private static void failAt(Rig rig, String moment, boolean dies) {
        AtomicBoolean dead = new AtomicBoolean();
        rig.faults = point -> {
            if (dead.get() || point.equals(moment)) {
                dead.set(dies);
                throw new IllegalStateException(moment);
            }
        };
        assertThat(rig.failure(ADOPT, MOVE_KEYS, true)).contains(moment);
    }
}
