package io.shardline.integration.adopt;

import static io.shardline.lifecycle.job.Job.ADOPT;
import static io.shardline.lifecycle.job.JobOption.COLUMN;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.integration.Traffic;
import io.shardline.lifecycle.job.Job;
import io.shardline.testkit.Answer;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Where the range of a plain table ends, and what becomes of its rows after that. */
class AdoptedRangeTest {
    private final Rig rig = Rig.withShards(1);
    private final TestDatabase db = rig.db;

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void theEndFollowsASlowAdoptionAndTomorrowHasPartitionsAtOnce() {
        Twin twin = table("2025-12-30", "10 min");
        rig.faults = point -> {
            if (point.equals("before cutover")) {
                rig.clock.advance(Duration.ofDays(3));
                twin.assertSame(
                        "INSERT INTO {t} SELECT t, 2 FROM generate_series('2026-01-11 12:31'::timestamptz, '2026-01-14 12:30', '1 min') t");
            } else if (point.equals("after cutover")) {
                twin.assertSame("INSERT INTO {t} VALUES ('2026-01-14 14:00', 3), ('2026-01-15 23:59', 3)");
            }
        };

        rig.start().run(ADOPT, COLUMN, "ts");

        assertThat(slicesOfTheLeaf())
                .containsExactly("1 day|8|2026-01-07 00:00:00+00", "01:00:00|182|2026-01-14 14:00:00+00");
        twin.assertSameRows();
    }

    @Test
    void aRowForTomorrowDuringTheAdoptionMovesTheEnd() {
        Twin twin = table("2026-01-11", "10 min");
        TestDatabase writer = db.asNewRole();
        db.execute("GRANT INSERT ON log, twin TO " + writer.user());
        rig.faults = point -> {
            if (point.equals("before cutover")) {
                new Twin(writer, "log", "twin")
                        .assertSame("INSERT INTO {t} VALUES ('2026-01-12 17:00', 2), ('2026-01-12 03:00', 2)");
            }
        };

        rig.start().run(ADOPT, COLUMN, "ts");

        assertThat(slicesOfTheLeaf()).containsExactly("01:00:00|42|2026-01-12 18:00:00+00");
        assertThat(twin.assertSame("SELECT * FROM {t} WHERE ts >= '2026-01-12 17:00'"))
                .hasSize(1);
    }

    @Test
    void withinTwoIntervalsOldRowsAreFilesAndRecentOnesAreOnShards() throws InterruptedException {
        Twin twin = table("2025-10-01", "20 min");
        rig.policies.get(0).archiveAfter = Duration.ofDays(1);
        rig.fileBytes = 64 << 20;
        rig.start();
        try (Traffic traffic = new Traffic(db)) {
            traffic.repeat((session, turn) -> {
                        String row = " VALUES ('%s', %d)".formatted(rig.clock.instant(), -turn);
                        Answer.rows(session, "BEGIN; INSERT INTO log" + row + "; INSERT INTO twin" + row + "; COMMIT");
                    })
                    .read("SELECT count(*) FROM log WHERE ts >= '2026-01-11 11:00' AND ts < '2026-01-11 12:00'");
            rig.faults = point -> {
                if (point.equals("before validate tripwire")) {
                    rig.clock.advance(Duration.ofHours(8));
                    traffic.awaitTurns();
                }
            };
            rig.run(ADOPT, COLUMN, "ts");
            rig.run(Job.ARCHIVE);
            assertThat(db.rows(
                            "SELECT DISTINCT shard FROM shardline.partitions WHERE range_start >= '2026-01-11 22:00'"))
                    .as("the tables ahead reach the shard before any row does")
                    .containsExactly("s1");

            rig.clock.advance(Duration.ofHours(2));
            traffic.awaitTurns();
            rig.run(Job.ARCHIVE);
        }

        assertThat(rig.statesBefore(Instant.parse("2026-01-10T22:00:00Z"))).containsOnly("archived");
        assertThat(db.rows("""
                SELECT DISTINCT state, shard, range_end - range_start FROM shardline.partitions WHERE range_start >= '2026-01-10 22:00'
                """)).containsExactly("hot|s1|01:00:00");
        assertThat(db.value("SELECT to_regclass('log_adopted')")).isEqualTo("\\N");
        twin.assertSame("UPDATE {t} SET v = 5 WHERE ts >= '2026-01-11'");
        twin.assertSameRows();
        rig.assertNothingIsLeftOver();
    }

    private Twin table(String from, String step) {
        db.execute("""
                CREATE TABLE log AS SELECT t AS ts, 1 AS v FROM generate_series('%s'::timestamptz, '%s', '%s') t;
                CREATE INDEX ON log (ts)
                """.formatted(from, Rig.NOW, step));
        rig.manage("log");
        return Twin.create(db, "log", "twin");
    }

    /** Each length of slice, with the number of such slices and the end of the last. */
    private List<String> slicesOfTheLeaf() {
        return db.rows("""
                SELECT p.range_end - p.range_start, count(*), max(p.range_end)
                FROM shardline.range_partition p JOIN shardline.segment s ON s.id = segment_id
                WHERE name = 'public.log_adopted' GROUP BY 1 ORDER BY 3
                """);
    }
}
