package io.shardline.integration.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.testkit.Answer;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A standby that lags reads the archive while the primary folds late rows. Its locks hold up nothing there. */
class StandbyTest {
    private static final String COUNT = "SELECT count(*) FROM t";
    private static final String SUM = "SELECT sum(id) FROM t";
    private static final String SERIALIZATION_FAILURE = "40001";

    private static EmbeddedServer primaryServer;
    private static EmbeddedServer standbyServer;
    private static Archived table;
    private static TestDatabase standby;

    @BeforeAll
    static void start() throws SQLException {
        primaryServer = EmbeddedServer.launch();
        Rig rig = Rig.withShards(0, primaryServer::createDatabase);
        rig.deleteFilesAfter = Duration.ofDays(1);
        table = new Archived(
                rig,
                "id integer",
                2,
                "SELECT '2026-01-01Z'::timestamptz + g * interval '50 seconds', g FROM generate_series(0, 143) g");
        standbyServer = primaryServer.startStandby();
        standbyServer.catchUpWith(primaryServer);
        standbyServer.admin().execute("SELECT pg_wal_replay_pause()");
        standby = rig.db.on(standbyServer);
    }

    @AfterAll
    static void stop() throws SQLException {
        standbyServer.close();
        table.close();
        primaryServer.close();
    }

    @Test
    void aTransactionGetsTheSameRowsAgainOrFails() throws SQLException {
        insertLate(50);
        try (Connection session = standby.connect()) {
            List<String> count = Answer.rows(session, "BEGIN; " + COUNT);
            assertThat(count).isEqualTo(table.same("SELECT count(*) FROM {t}"));
            insertLate(1);
            fold();
            insertLate(1);
            assertThat(Answer.rows(session, COUNT)).isEqualTo(count);
            // These values of the late rows were not read before, and have left the late table since.
            assertThat(Answer.of(session, SUM).sqlState()).isEqualTo(SERIALIZATION_FAILURE);

            fold();
            List<String> sum = Answer.rows(session, "ROLLBACK; BEGIN; " + SUM);
            assertThat(sum).isEqualTo(table.same("SELECT sum(id) FROM {t}"));
            insertLate(1);
            fold();
            assertThat(Answer.rows(session, SUM)).isEqualTo(sum);
        }
    }

    @Test
    void aFileThatIsGoneSinceIsNotReportedAsDamage() throws Exception {
        fold();
        List<String> before = table.rig.files();
        try (Connection session = standby.connect()) {
            Answer.rows(session, "BEGIN; " + COUNT);
            insertLate(1);
            fold();
            for (String key : table.rig.db.rows(
                    "SELECT name FROM shardline.segment WHERE shard IS NULL AND due_at IS NOT NULL")) {
                Files.deleteIfExists(table.rig.store.resolve(key));
            }
            assertThat(table.rig.files()).isNotEqualTo(before);
            assertThat(Answer.of(session, COUNT).sqlState()).isEqualTo(SERIALIZATION_FAILURE);
        }
    }

    @Test
    void noScanDoublesOrMissesARowDuringFolds() throws Exception {
        AtomicLong acknowledged = new AtomicLong(table.rig.db.number(COUNT));
        AtomicBoolean done = new AtomicBoolean();
        Callable<Integer> reader = () -> {
            int scans = 0;
            try (Connection session = standby.connect()) {
                for (; !done.get(); scans++) {
                    long least = acknowledged.get();
                    long count = Long.parseLong(Answer.rows(session, COUNT).get(0));
                    assertThat(count).isBetween(least, acknowledged.get() + 10);
                }
            }
            return scans;
        };
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<Integer>> readers = new ArrayList<>();
        try {
            for (int i = 0; i < 4; i++) {
                readers.add(threads.submit(reader));
            }
            for (int round = 0; round < 12; round++) {
                insertLate(10);
                acknowledged.addAndGet(10);
                fold();
            }
        } finally {
            done.set(true);
            threads.shutdown();
        }
        for (Future<Integer> scans : readers) {
            assertThat(scans.get()).isPositive();
        }
    }

    /** A rollback to a savepoint lets go of the block, so a fold can pass a transaction on the primary too. */
    @Test
    void aFoldFailsNoTransactionOnThePrimary() throws SQLException {
        insertLate(5);
        table.rows("BEGIN; SAVEPOINT s; " + COUNT + "; ROLLBACK TO s");
        fold();
        table.same("SELECT sum(id) FROM {t}");
        table.same("SELECT count(*) FROM {t}");
        table.rows("COMMIT");
    }

    /** A standby has such a run when the primary has merged files across its bounds. */
    @Test
    void aRunThatIsNarrowerThanItsFilesHasOnlyItsOwnRows() throws SQLException {
        insertLate(3);
        String name =
                table.remoteRun().replaceAll("archive.\"(\\d+) .*", "$1 2026-01-01T00:25:00Z 2026-01-01T01:40:00Z");
        table.rows("""
                CREATE FOREIGN TABLE narrow (ts timestamptz OPTIONS (column_name 'ts#1'), id integer OPTIONS (column_name 'id#2'))
                SERVER shardline_gateway OPTIONS (schema_name 'archive', table_name '%s');
                INSERT INTO t VALUES ('2026-01-01 00:24Z', 1); INSERT INTO twin VALUES ('2026-01-01 00:24Z', 1);
                CREATE VIEW narrow_twin AS SELECT * FROM twin WHERE ts >= '2026-01-01 00:25Z' AND ts < '2026-01-01 01:40Z'
                """.formatted(name));
        Twin narrow = new Twin(table.rig.db, "narrow", "narrow_twin");
        for (String query : List.of(
                "SELECT * FROM {t}",
                "SELECT count(*) FROM {t}",
                "SELECT ts FROM {t} ORDER BY ts DESC LIMIT 1",
                "SELECT max(md5(id::text)), count(*) FROM {t} WHERE id # 1 > 0",
                "SELECT a.id, b.id FROM {t} a LEFT JOIN {t} b ON b.id = a.id + 10")) {
            assertThat(narrow.assertSame(query)).isNotEmpty();
        }
    }

    private static void insertLate(int rows) {
        table.twin.assertSame("INSERT INTO {t} SELECT '2026-01-01 01:30Z', g FROM generate_series(1, " + rows + ") g");
    }

    private static void fold() {
        table.rig.run(Job.ARCHIVE);
        assertThat(table.rig.db.number("SELECT sum(row_count) FROM shardline.partitions WHERE state = 'archived'"))
                .isEqualTo(table.rig.db.number("SELECT count(*) FROM twin"));
    }
}
