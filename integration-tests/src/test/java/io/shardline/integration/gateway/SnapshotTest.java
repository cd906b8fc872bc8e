package io.shardline.integration.gateway;

import static io.shardline.integration.Rig.DAY;
import static io.shardline.integration.Rig.hour;
import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.catalog.TimeRange;
import io.shardline.integration.Policy;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.Split;
import io.shardline.table.archive.TableSnapshot;
import io.shardline.testkit.Answer;
import io.shardline.testkit.Twin;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Where the catalog says that the rows of a range are. */
class SnapshotTest {
    @Test
    void everyRowIsInOneSplit() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.deleteFilesAfter = Duration.ofDays(1);
            rig.policies.get(0).retain = Duration.ofDays(30);
            rig.start().fill(twin, 4, 10);
            rig.run(Job.ARCHIVE, JobOption.FROM, DAY, JobOption.TO, hour(3));
            twin.assertSame("INSERT INTO {t} (ts, id) VALUES ('2026-01-01 01:30Z', 100)");

            TableSnapshot all = snapshot(rig, "events", new TimeRange(DAY, hour(4)), false);
            assertThat(outline(all)).containsExactly("InFile 0", "InFile 1", "Late 1", "InFile 2", "OnShard 3");
            assertThat(all.isInFiles(new TimeRange(DAY, hour(3)))).isTrue();
            assertThat(all.isInFiles(new TimeRange(DAY, hour(4)))).isFalse();

            twin.assertSame("INSERT INTO {t} (ts, id) VALUES ('2026-01-01 01:30Z', 101)");
            assertThat(rig.db.number("SELECT count(*) FROM " + all.lateRows(TimeRange.ALL)))
                    .isOne();

            // The file that holds the start of a range is found even if a hot partition comes before it.
            rig.backfill(hour(-1), DAY);
            TimeRange afterTheLateRows = new TimeRange(hour(1).plusSeconds(1801), hour(2));
            assertThat(snapshot(rig, "events", afterTheLateRows, false).splits())
                    .containsExactly(all.files().get(1));

            rig.fileBytes = 64 << 20;
            rig.start().run(Job.ARCHIVE);
            assertThat(snapshot(rig, "events", new TimeRange(hour(1), hour(3)), false)
                            .splits())
                    .as("a shared file counts once, and whole")
                    .extracting(Split::range)
                    .containsExactly(new TimeRange(DAY, hour(4)));

            rig.clock.advance(Duration.ofDays(30));
            rig.run(Job.RETAIN);
            assertThat(outline(snapshot(rig, "events", new TimeRange(DAY, hour(1)), false)))
                    .isEmpty();
            assertThat(snapshot(rig, "events", new TimeRange(DAY, hour(1)), true)
                            .files())
                    .extracting(Split.InFile::expired)
                    .containsExactly(true);
        }
    }

    @Test
    void lateRowsAreFoundAtTheBoundsOfEveryKindOfKey() {
        Map<String, String> secondDay = Map.of(
                "timestamp",
                "'2026-01-02'",
                "date",
                "'2026-01-02'",
                "seconds",
                "1767312000",
                "millis",
                "1767312000000");
        try (Rig rig = Rig.withShards(0)) {
            secondDay.keySet().forEach(kind -> {
                boolean epoch = kind.endsWith("s");
                rig.db.execute("CREATE TABLE by_%s (at %s NOT NULL) PARTITION BY RANGE (at)"
                        .formatted(kind, epoch ? "bigint" : kind));
                Policy policy = rig.manage("public.by_" + kind);
                policy.interval = PartitionInterval.DAY;
                if (epoch) {
                    policy.keyUnit = kind.equals("seconds") ? ChronoUnit.SECONDS : ChronoUnit.MILLIS;
                }
            });
            rig.start().backfill(DAY, hour(48));
            rig.run(Job.ARCHIVE);
            secondDay.forEach((kind, key) -> {
                rig.db.execute("INSERT INTO by_" + kind + " VALUES (" + key + ")");
                assertThat(outline(snapshot(rig, "by_" + kind, new TimeRange(DAY, hour(48)), false)))
                        .as(kind)
                        .containsExactly("InFile 0", "InFile 24", "Late 24");
            });
        }
    }

    /** After two runs that hold nothing for a statement, the gateway rules out others from one snapshot. */
    @Test
    void aLookupOverManyRunsMissesNoRow() throws SQLException {
        try (Rig rig = Rig.withShards(0);
                Connection session = rig.db.connect()) {
            Twin twin = rig.events();
            rig.policies.get(0).interval = PartitionInterval.DAY;
            rig.start().backfill(hour(-72), hour(72));
            twin.assertSame(
                    "INSERT INTO {t} SELECT '2025-12-29Z'::timestamptz + n * interval '1 day', n FROM generate_series(0, 5) n");
            rig.run(Job.ARCHIVE);
            twin.assertSame("INSERT INTO {t} VALUES ('2026-01-02 12:00Z', 5)");

            String lookup = "SELECT ts FROM {t} WHERE id = 5";
            Answer.rows(session, "BEGIN; DECLARE open CURSOR FOR SELECT FROM events WHERE id = 3; FETCH open");
            assertThat(twin.assertSameAnswer(session, lookup).rows()).hasSize(2);
            assertThat(twin.assertSameAnswer(session, "SELECT ts FROM {t} WHERE id = 3")
                            .rows())
                    .hasSize(1);
            twin.assertSameAnswer(session, "INSERT INTO {t} VALUES ('2026-01-01 12:00Z', 5)");
            assertThat(twin.assertSameAnswer(session, lookup).rows()).hasSize(3);
        }
    }

    private static TableSnapshot snapshot(Rig rig, String table, TimeRange range, boolean withExpired) {
        return rig.lifecycle().coordinator().get(sql -> {
            int id = ManagedTable.named(sql, "public." + table).orElseThrow().id();
            return withExpired
                    ? rig.lifecycle().archive().snapshotWithExpired(sql, id, range)
                    : rig.lifecycle().archive().snapshot(sql, id, range);
        });
    }

    private static List<String> outline(TableSnapshot snapshot) {
        return snapshot.splits().stream()
                .map(split -> split.getClass().getSimpleName() + " "
                        + Duration.between(DAY, split.range().start()).toHours())
                .toList();
    }
}
