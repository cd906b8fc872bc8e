package io.shardline.integration.adopt;

import static io.shardline.lifecycle.job.Job.ADOPT;
import static io.shardline.lifecycle.job.JobOption.COLUMN;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.time.Duration;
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
