package io.shardline.integration.adopt;

import static io.shardline.lifecycle.job.Job.ADOPT;
import static io.shardline.lifecycle.job.JobOption.MOVE_KEYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class AdoptPartitionedTest {
    private final Rig rig = Rig.withShards(1);
    private final TestDatabase db = rig.db;

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void partitionsOfAnyBoundsAreAdoptedArchivedAndHandedBack() {
        db.execute("""
                CREATE SCHEMA old;
                CREATE TABLE first (id serial, ts timestamptz NOT NULL, v int);
                CREATE TABLE log (LIKE first INCLUDING DEFAULTS, PRIMARY KEY (id, ts)) PARTITION BY RANGE (ts);
                CREATE INDEX ON log (v);
                ALTER TABLE log ATTACH PARTITION first FOR VALUES FROM (MINVALUE) TO ('2025-12-30');
                CREATE TABLE old."Long one" PARTITION OF log FOR VALUES FROM ('2025-12-30') TO ('2026-01-02 05:30');
                CREATE TABLE h1 PARTITION OF log FOR VALUES FROM ('2026-01-02 05:30') TO ('2026-01-02 07:00');
                CREATE TABLE h2 PARTITION OF log FOR VALUES FROM ('2026-01-02 09:00') TO ('2026-01-02 23:00');
                CREATE TABLE night PARTITION OF log FOR VALUES FROM ('2026-01-02 23:00') TO ('2026-01-03 23:00');
                CREATE TABLE last PARTITION OF log FOR VALUES FROM ('2026-01-11') TO (MAXVALUE);
                CREATE TABLE rest PARTITION OF log DEFAULT;
                CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM log;
                CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.v = NEW.v + 1; RETURN NEW; END $$;
                CREATE TRIGGER bump BEFORE INSERT ON log FOR EACH ROW EXECUTE FUNCTION bump();
                INSERT INTO log (ts, v) SELECT t, 1 FROM generate_series('2025-12-28 03:00'::timestamptz, '2026-01-03 22:00', '20 min') t
                WHERE t NOT BETWEEN '2026-01-02 07:00' AND '2026-01-02 09:00'
                """);
        Twin twin = Twin.create(db, "log", "twin");
        rig.manage("log").precreate = Duration.ofHours(37);

        rig.start().run(ADOPT, MOVE_KEYS, true);

        twin.assertSameRows();
        assertThat(db.number("SELECT count(*) FROM shardline.block")).isEqualTo(7);
        assertThat(db.rows("SELECT relispartition FROM pg_class WHERE relname = 'rest'"))
                .containsExactly("f");
        assertThat(db.rows("SELECT DISTINCT shard FROM shardline.partitions WHERE range_start >= '2026-01-13'"))
                .containsExactly("s1");
        for (String time : new String[] {"2026-01-02 10:00", "2026-01-13 00:30"}) {
            String insert = "INSERT INTO log VALUES (-1, '" + time + "', 1) RETURNING v";
            assertThat(db.rows(insert)).containsExactly("2");
            assertThatThrownBy(() -> db.execute(insert)).hasMessageContaining("duplicate key");
        }
        db.execute("DELETE FROM log WHERE id = -1");

        rig.run(Job.ARCHIVE);
        assertThat(rig.statesBefore(Instant.parse("2026-01-11T00:00:00Z")))
                .hasSize(8)
                .containsOnly("archived");
        assertThat(
                        db.rows(
                                "SELECT relname FROM pg_class WHERE relname IN ('first', 'Long one', 'h1', 'h2', 'night', 'last')"))
                .containsExactly("last");
        twin.assertSameRows();
        rig.assertNothingIsLeftOver();

        rig.run(Job.LEAVE, JobOption.TABLE, "log");
        twin.assertSameRows();
        db.execute("REFRESH MATERIALIZED VIEW totals; INSERT INTO log (ts) VALUES ('2026-01-12')");
    }

    @Test
    void aPartitionOrADefaultRowThatAppearsMeanwhileStopsIt() {
        db.execute("""
                CREATE TABLE log (ts timestamptz) PARTITION BY RANGE (ts);
                CREATE TABLE jan PARTITION OF log FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
                CREATE TABLE rest PARTITION OF log DEFAULT
                """);
        rig.manage("log");
        rig.start();

        before("CREATE TABLE feb PARTITION OF log FOR VALUES FROM ('2026-02-01') TO ('2026-03-01')");
        assertThat(rig.failure(ADOPT)).contains("changed during the adoption");

        before("INSERT INTO log VALUES ('2020-01-01')");
        assertThat(rig.failure(ADOPT)).contains("public.rest holds rows");
        assertThat(db.number("SELECT count(*) FROM log")).isEqualTo(1);
    }

    private void before(String statement) {
        rig.faults = point -> {
            if (point.equals("before cutover")) {
                db.execute(statement);
            }
        };
    }
}
