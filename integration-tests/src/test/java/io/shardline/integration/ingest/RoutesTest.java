package io.shardline.integration.ingest;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.ingest.IngestResult;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.Twin;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Whichever way a row takes, the result is that of COPY on the root. */
class RoutesTest {
    private final Rig rig = Rig.withShards(2);

    @AfterEach
    void stop() {
        rig.close();
    }

    @Test
    void defaultsIdentitiesAndGeneratedColumnsAreTheRoots() {
        String columns = """
                (ts timestamptz NOT NULL, id bigint GENERATED ALWAYS AS IDENTITY, n integer, twice integer GENERATED ALWAYS AS (2 * n) STORED,
                 tag char(4) DEFAULT 'a?', flag boolean DEFAULT true, doc jsonb DEFAULT '{"a": "\\t"}', since date DEFAULT now(),
                 short varchar(2) DEFAULT repeat('x', 3))""";
        rig.db.execute("CREATE TABLE t %1$s PARTITION BY RANGE (ts); CREATE TABLE twin %1$s".formatted(columns));
        rig.manage("public.t");
        rig.start().backfill(Rig.DAY, Rig.hour(2));
        String csv = "n,ts,short\n1,2026-01-01 01:00Z,\n2,2026-01-01 00:00Z,y\n,2026-01-01 01:30Z,\n";
        IngestCase.copy(rig, "twin", csv);

        assertThat(IngestCase.send(rig, "t", csv, null)).isEqualTo(new IngestResult(3, 3, 0, 0));

        new Twin(rig.db, "t", "twin")
                .assertSame(
                        "SELECT ts, id, n, twice, tag, flag, doc, current_date - since < 2, short FROM {t} ORDER BY id");
        assertThatThrownBy(() -> IngestCase.send(rig, "t", "ts\n2026-01-01\n", null))
                .hasMessageContaining("column short: value too long");
        assertThatThrownBy(() -> IngestCase.send(rig, "t", "ts,twice\n", null))
                .hasMessageContaining("no column \"twice\" that can be written");
    }

    @Test
    void triggersAndTypesOfTheUsersOwnSendRowsThroughTheRoot() {
        Twin events = rig.events();
        rig.db.execute("""
                CREATE FUNCTION loud(text) RETURNS text RETURN upper($1);
                CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note = loud(NEW.note); RETURN NEW; END';
                CREATE TRIGGER shout BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION shout();
                CREATE TRIGGER shout BEFORE INSERT ON twin FOR EACH ROW EXECUTE FUNCTION shout();
                CREATE DOMAIN small AS integer DEFAULT 7 CHECK (VALUE < 10);
                CREATE TABLE typed (ts timestamptz NOT NULL, n small) PARTITION BY RANGE (ts)""");
        rig.manage("public.typed");
        rig.start().backfill(Rig.DAY, Rig.hour(2));
        IngestCase.copy(rig, "twin", IngestCase.events(0, 10, 2));

        assertThat(IngestCase.send(rig, "events", IngestCase.events(0, 10, 2), "key"))
                .isEqualTo(new IngestResult(10, 0, 10, 0));
        IngestCase.send(rig, "typed", "ts\n2026-01-01\n", null);

        events.assertSameRows();
        assertThat(rig.db.rows("SELECT n FROM typed")).containsExactly("7");
        assertThatThrownBy(() -> IngestCase.send(rig, "typed", "ts,n\n2026-01-01,1\n2026-01-01,11\n", null))
                .hasMessageStartingWith("Line 3, column n: value for domain");
    }

    @Test
    void archivedHoursGoThroughTheRootAndItsErrorsStillNameTheLine() {
        Twin twin = rig.events();
        rig.start().backfill(Rig.DAY, Rig.hour(4));
        rig.run(Job.ARCHIVE, JobOption.FROM, Rig.DAY, JobOption.TO, Rig.hour(1));
        String csv = IngestCase.events(0, 2000, 4);

        for (int id : List.of(1200, 1201)) {
            assertThatThrownBy(() -> IngestCase.send(rig, "events", csv.replace("," + id + ",", ",,"), null))
                    .hasMessageStartingWith("Line " + (id + 2) + ", column id: null value");
        }
        IngestCase.copy(rig, "twin", csv);

        assertThat(IngestCase.send(rig, "events", csv, null)).isEqualTo(new IngestResult(2000, 1500, 500, 0));
        twin.assertSameRows();
    }

    @Test
    void anHourThatLeavesJustBeforeItIsLockedIsFollowed() {
        Twin twin = rig.events();
        rig.start().backfill(Rig.DAY, Rig.hour(2));
        rig.faults = point -> {
            if (point.equals("before ingest lock")) {
                rig.faults = FaultPoints.NONE;
                rig.run(Job.ARCHIVE);
            }
        };
        rig.dropSourceAfter = Duration.ofHours(1);
        rig.start();
        IngestCase.copy(rig, "twin", IngestCase.events(0, 10, 2));

        assertThat(IngestCase.send(rig, "events", IngestCase.events(0, 10, 2), null)
                        .throughRoot())
                .isEqualTo(10);

        twin.assertSameRows();
    }

    @Test
    void keysOfEveryTypeAndSpellingFindTheirPartition() {
        List<String> types = List.of("timestamptz", "timestamptz(0)", "timestamp(2)", "date", "bigint");
        for (int i = 0; i < types.size(); i++) {
            rig.db.execute("CREATE TABLE t%d (k %s NOT NULL) PARTITION BY RANGE (k)".formatted(i, types.get(i)));
            var policy = rig.manage("public.t" + i);
            policy.interval = PartitionInterval.DAY;
            policy.keyUnit = types.get(i).equals("bigint") ? ChronoUnit.MILLIS : null;
        }
        rig.start().backfill(Rig.hour(-24), Rig.hour(72));
        Random random = new Random(8);
        String times = Stream.generate(() -> pick(random, "2026-01-01", "2026-01-01", "2026-1-1", "20260101")
                        + pick(random, " ", "T")
                        + pick(
                                random,
                                "00:00:00",
                                "23:59:59",
                                "23:59:59.4",
                                "23:59:59.996",
                                "23:59:59.9999996",
                                "23:59:60",
                                "24:00:00",
                                "01:30")
                        + pick(random, "", "Z", "+00", "-01", "+05:45", "-0330", " UTC"))
                .limit(1000)
                .collect(joining("\n", "k\n2026-01-02\nJan 2 2026\n", "\n"));
        String counts = "k\n1767311999999\n1767312000000\n +1767312000000 \n";

        for (int i = 0; i < types.size(); i++) {
            Twin twin = Twin.create(rig.db, "t" + i, "twin" + i);
            String csv = types.get(i).equals("bigint") ? counts : times;
            IngestCase.copy(rig, twin.twin(), csv);
            assertThat(IngestCase.send(rig, twin.table(), csv, null).throughRoot())
                    .isZero();
            twin.assertSameRows();
        }
    }

    private static String pick(Random random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
