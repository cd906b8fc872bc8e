package io.shardline.integration.guard;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.testkit.Answer;
import io.shardline.testkit.Twin;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Statements and cursors that read a table while it is written to. There is a row a minute, in partitions of six hours:
 * January 1 to 3 are archived, and January 4 to 6 are on two shards. Each test is rolled back.
 */
class OverlapTest {
    private static Rig rig;
    private static Twin twin;
    private Connection session;

    @BeforeAll
    static void fill() {
        rig = Rig.withShards(2);
        twin = rig.events();
        rig.policies.get(0).interval = PartitionInterval.of(Duration.ofHours(6));
        rig.start().fill(twin, 6 * 24, 60);
        rig.run(Job.ARCHIVE, JobOption.TO, Rig.hour(3 * 24));
        for (String table : List.of("events", "twin")) {
            rig.db.execute("""
                    CREATE VIEW recent_{t} AS SELECT * FROM {t};
                    CREATE FUNCTION rows_of_{t}() RETURNS SETOF {t} STABLE LANGUAGE sql AS 'SELECT * FROM {t}';
                    CREATE FUNCTION sum_of_{t}(last bigint) RETURNS integer STABLE LANGUAGE sql
                        AS 'SELECT sum(tenant)::integer FROM {t} WHERE id BETWEEN 5000 AND last';
                    CREATE FUNCTION add_to_{t}(at timestamptz, key bigint) RETURNS void LANGUAGE plpgsql AS $$
                    BEGIN
                        IF NOT EXISTS (SELECT FROM {t} WHERE id = key) THEN INSERT INTO {t} VALUES (at, key); END IF;
                    END $$;
                    CREATE FUNCTION put_in_{t}(at timestamptz) RETURNS void LANGUAGE plpgsql AS $$
                    BEGIN
                        INSERT INTO {t} VALUES (at, -1);
                    END $$
                    """.replace("{t}", table));
        }
        rig.db.execute("CREATE TABLE staging AS SELECT ts, id + 8000 AS id FROM twin WHERE id % 4 = 0");
    }

    @AfterAll
    static void drop() {
        rig.close();
    }

    @BeforeEach
    void begin() throws SQLException {
        session = rig.db.connect();
        Answer.rows(session, "SET timezone = 'UTC'");
        session.setAutoCommit(false);
    }

    @AfterEach
    void rollBack() throws SQLException {
        session.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO {t} SELECT ts + interval '1 day', id FROM {t} WHERE ts < '2026-01-03'",
                "INSERT INTO {t} SELECT ts + interval '1 day', id FROM {t} WHERE ts >= '2026-01-04' AND ts < '2026-01-06'",
                "INSERT INTO {t} SELECT ts + interval '1 day', id FROM recent_{t} WHERE ts < '2026-01-06'",
                "INSERT INTO {t} SELECT ts + interval '1 day', id FROM rows_of_{t}() WHERE ts < '2026-01-06'",
                "PREPARE shift_{t} AS INSERT INTO {t} SELECT ts + interval '1 day', id FROM {t} WHERE ts < '2026-01-06'; EXECUTE shift_{t}",
                "DO $$ BEGIN INSERT INTO {t} SELECT ts + interval '1 day', id FROM {t} WHERE ts < '2026-01-06'; END $$",
                "WITH d AS (DELETE FROM {t} WHERE ts >= '2026-01-04' AND ts < '2026-01-06' RETURNING *) INSERT INTO {t} SELECT ts + interval '1 day', id FROM d",
                "WITH u AS (UPDATE {t} SET tenant = 9 WHERE ts >= '2026-01-06') INSERT INTO {t} VALUES ('2026-01-06', -1)",
                "WITH i AS (INSERT INTO {t} VALUES ('2026-01-02', -1) RETURNING id) SELECT (SELECT count(*) FROM i), (SELECT count(*) FROM {t})",
                "UPDATE {t} a SET tenant = (SELECT sum(tenant) FROM {t} b WHERE b.id BETWEEN 5000 AND a.id) WHERE ts >= '2026-01-04' AND id BETWEEN 5000 AND 5004",
                "UPDATE {t} SET tenant = sum_of_{t}(id) WHERE id BETWEEN 5000 AND 5004",
                "SELECT put_in_{t}(ts + interval '1 day') FROM {t} WHERE ts < '2026-01-06' AND id % 1000 = 0",
                "DECLARE c CURSOR FOR SELECT * FROM {t}; INSERT INTO {t} VALUES ('2026-01-02', -1); FETCH ALL FROM c; CLOSE c",
                "DECLARE c CURSOR FOR SELECT * FROM {t}; FETCH 1 FROM c; DELETE FROM {t} WHERE ts >= '2026-01-06'; CLOSE c",
                "DECLARE c CURSOR FOR SELECT * FROM {t}; WITH d AS (DELETE FROM {t} WHERE id = 5000 RETURNING id) SELECT (SELECT count(*) FROM {t}), (TABLE d)",
                "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM {t} WHERE ts < '2026-01-06' AND id % 50 = 0 LOOP INSERT INTO {t} VALUES (r.ts + interval '1 day', r.id); END LOOP; END $$"
            })
    void whatWouldSeeItsOwnChangesFailsWithTheWayRound(String sql) throws SQLException {
        Answer answer = Answer.of(session, sql.replace("{t}", "events"));

        assertThat(answer.sqlState()).as(answer.message()).isEqualTo("0A000");
        assertThat(answer.message()).contains("events", "temporary table");
        session.rollback();
        twin.assertSameAnswer(session, "SELECT count(*), sum(id), sum(tenant) FROM {t}");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO {t} SELECT '2026-01-05', -1 WHERE NOT EXISTS (SELECT FROM {t} WHERE id = -1)",
                "INSERT INTO {t} SELECT '2026-01-02', -1 WHERE NOT EXISTS (SELECT FROM {t} WHERE id = -1) RETURNING id",
                "INSERT INTO {t} VALUES ('2026-01-02', -1), ('2026-01-05', -2); INSERT INTO {t} SELECT ts, -3 FROM {t} WHERE id < 0 ORDER BY id",
                "INSERT INTO {t} SELECT * FROM staging s WHERE id NOT IN (SELECT id FROM {t})",
                "INSERT INTO {t} SELECT * FROM staging",
                "INSERT INTO {t} SELECT ts + interval '4 days', id FROM {t} WHERE ts < '2026-01-03'",
                "INSERT INTO {t} SELECT * FROM {t} WHERE ts >= '2026-01-04' AND ts < '2026-01-04 06:00'",
                "CREATE TEMP TABLE copy_of_{t} AS SELECT ts + interval '1 day', id FROM {t} WHERE ts < '2026-01-06'; INSERT INTO {t} TABLE copy_of_{t}",
                "DELETE FROM {t} WHERE ts >= '2026-01-04' AND id = ANY (ARRAY(SELECT id FROM {t} WHERE tenant = 3))",
                "UPDATE {t} SET tenant = (SELECT max(tenant) + 1 FROM {t}) WHERE ts >= '2026-01-04' AND id < 4500",
                "UPDATE {t} t SET tenant = 8 FROM staging s WHERE t.ts >= '2026-01-04' AND t.id = s.id",
                "WITH d AS (DELETE FROM {t} WHERE ts >= '2026-01-04' AND ts < '2026-01-05' RETURNING *) INSERT INTO {t} SELECT ts + interval '2 days', id FROM d",
                "UPDATE {t} SET tenant = sum_of_{t}(5004) WHERE id = 5002",
                "INSERT INTO {t} SELECT '2026-01-02', -g, sum_of_{t}(5000 + g) FROM generate_series(1, 3) g",
                "SELECT add_to_{t}(ts, -id % 3) FROM staging WHERE id < 8100",
                "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM staging WHERE id % 800 = 0 LOOP PERFORM add_to_{t}(r.ts, r.id); END LOOP; END $$",
                "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM {t} WHERE ts >= '2026-01-04' AND id % 400 = 0 LOOP UPDATE {t} SET tenant = 8 WHERE id = r.id; END LOOP; END $$",
                "DECLARE c CURSOR FOR SELECT * FROM {t} WHERE ts < '2026-01-03'; INSERT INTO {t} VALUES ('2026-01-05', -1); CLOSE c"
            })
    void whatIsHarmlessGivesTheTwinsResult(String sql) {
        assertThat(twin.assertSameAnswer(session, sql).message()).isNull();

        twin.assertSameAnswer(session, "SELECT * FROM {t}");
    }

    @Test
    void aDriversOwnPortalCountsAsACursor() throws SQLException {
        try (Statement reader = session.createStatement()) {
            reader.setFetchSize(10);
            try (ResultSet rows = reader.executeQuery("SELECT id FROM events WHERE ts >= '2026-01-04' ORDER BY ts")) {
                assertThat(rows.next()).isTrue();

                assertThat(Answer.rows(session, "UPDATE events SET tenant = 8 WHERE id = " + rows.getLong(1)))
                        .containsExactly("1");
                assertThat(Answer.of(session, "INSERT INTO events VALUES ('2026-01-06', -1)")
                                .message())
                        .contains("open cursor");
            }
        }
    }
}
