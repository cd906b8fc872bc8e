package io.shardline.integration.jobs;

import static io.shardline.integration.Rig.hour;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.shardline.archiver.FileInfo;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.FileKeys;
import io.shardline.testkit.Answer;
import io.shardline.testkit.Twin;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Renames of enum labels, with rows in files (hours 0 and 1), among the late rows (hour 0) and on a shard (hour 2). */
class EnumLabelsTest {
    private static final String SWAP = """
            ALTER TYPE mood RENAME VALUE 'sad' TO 'x'; ALTER TYPE mood RENAME VALUE 'glad' TO 'sad';
            ALTER TYPE mood RENAME VALUE 'x' TO 'glad'
            """;
    private static final String TYPES = """
            CREATE TYPE mood AS ENUM ('sad', 'glad', 'so "so"', 'NULL'); CREATE DOMAIN feeling AS mood
            """;
    private static final String TABLE = """
            CREATE TABLE events (ts timestamptz NOT NULL, id bigint, m mood, many mood[], f feeling) PARTITION BY RANGE (ts);
            CREATE INDEX ON events (m)
            """;
    private static final String ARCHIVED = "SELECT id, m FROM events WHERE ts < '2026-01-01 02:00Z' ORDER BY id";
    private static final String HOT = "SELECT id, m FROM events WHERE ts >= '2026-01-01 02:00Z' ORDER BY id";
    private static final String HOT_ROW = "INSERT INTO events (ts, id, m) VALUES ('2026-01-01 02:30Z', -1, ";

    /** For the tests that leave the table settled and a node running. */
    private static Rig shared;

    private static Twin sharedTwin;

    /** The archive has more rows than one fetch takes. */
    @BeforeAll
    static void fill() {
        shared = Rig.withShards(1);
        sharedTwin = moods(shared, 6300);
    }

    @AfterAll
    static void drop() {
        shared.close();
    }

    @Test
    void valuesKeepTheirMeaningThroughRenamesAndEveryJob() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = moods(rig, 300);
            rig.alter(twin, "ALTER TABLE {t} ADD later mood DEFAULT 'sad', ADD laters mood[] DEFAULT '{sad,glad}'");

            rename(rig, twin, SWAP);
            assertThat(rig.db.rows("SELECT m, later FROM events WHERE id = 0")).containsExactly("glad|glad");
            assertThat(upToDateFiles(rig)).isZero();
            insert(twin, 10_000, 30);
            rename(rig, twin, """
                    ALTER TYPE mood RENAME VALUE 'sad' TO 'a\\b, {c}'; ALTER TYPE mood ADD VALUE 'sad' BEFORE 'glad';
                    ALTER TYPE mood RENAME VALUE 'so "so"' TO 'so'; ALTER TYPE mood RENAME VALUE 'NULL' TO ''
                    """);
            insert(twin, 11_000, 30);
            assertSameEveryWay(rig, twin);

            rig.run(Job.ERASE, JobOption.TABLE, "events", JobOption.WHERE, "m = 'glad' AND id % 3 = 0");
            rig.db.execute("DELETE FROM twin WHERE m = 'glad' AND id % 3 = 0");
            assertThat(upToDateFiles(rig)).isEqualTo(2);
            insert(twin, 12_000, 30);
            rename(rig, twin, SWAP);
            rig.run(Job.RESTORE, JobOption.FROM, hour(1), JobOption.TO, hour(2));
            assertSameEveryWay(rig, twin);
            rig.run(Job.MOVE, JobOption.SHARD, "local", JobOption.FROM, hour(1), JobOption.TO, hour(2));
            rename(rig, twin, "ALTER TYPE mood RENAME VALUE 'so' TO 'so so'");
            rig.clock.advance(Duration.ofDays(1));
            rig.run(Job.ARCHIVE, JobOption.TO, hour(3));

            assertThat(rig.db.number("SELECT count(*) FROM shardline_data.events_1_late"))
                    .isZero();
            rename(rig, twin, "ALTER TYPE mood RENAME VALUE 'sad' TO 'low'");
            assertThat(upToDateFiles(rig)).isZero();
            rig.run(Job.ARCHIVE, JobOption.TO, hour(3));
            assertThat(upToDateFiles(rig)).isEqualTo(3);
            assertSameEveryWay(rig, twin);
        }
    }

    @Test
    void untilANodeHasFollowedStatementsFailAndSayWhy() throws SQLException {
        Rig rig = shared;
        Twin twin = sharedTwin;
        try (Connection prepared = rig.db.connect();
                Connection cursor = rig.db.connect();
                Connection older = rig.db.connect();
                Connection obstacle = rig.db.connect()) {
            Answer.rows(prepared, "PREPARE put AS " + HOT_ROW + "'sad')");
            Answer.rows(prepared, "PREPARE archived AS " + ARCHIVED + "; PREPARE hot AS " + HOT);
            Answer.rows(prepared, "BEGIN; EXECUTE put; EXECUTE archived; EXECUTE hot; ROLLBACK");
            Answer.rows(
                    cursor,
                    "BEGIN; DECLARE archived CURSOR FOR " + ARCHIVED.replace("ORDER BY id", "")
                            + "; FETCH 1 FROM archived");
            Answer.rows(older, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
            // The older transaction cannot see whether a rename has committed, and yet one that has not must not
            // stop it.
            Answer.rows(obstacle, "BEGIN; " + SWAP + "; ROLLBACK");
            assertThat(Answer.rows(older, "SAVEPOINT s; " + HOT)).isNotEmpty();
            Answer.rows(older, "ROLLBACK TO s");
            // This lock keeps the node from doing anything about the rename.
            Answer.rows(obstacle, "BEGIN; LOCK TABLE ONLY events IN SHARE UPDATE EXCLUSIVE MODE");

            rig.db.execute(SWAP);

            assertRefused(prepared, "EXECUTE put");
            assertRefused(prepared, "EXECUTE archived");
            assertRefused(prepared, HOT);
            assertRefused(older, HOT);
            assertRefused(cursor, "FETCH ALL FROM archived");
            // A reader keeps the node from recording the rename, but not from ending the prepared plan.
            Answer.rows(obstacle, "COMMIT AND CHAIN; LOCK TABLE ONLY events IN ACCESS SHARE MODE");
            await().atMost(Duration.ofSeconds(30)).untilAsserted(() -> assertRefused(prepared, "EXECUTE hot"));
            Answer.rows(obstacle, "ROLLBACK");
            Answer.rows(older, "ROLLBACK");
            awaitFollowed(rig);

            assertThat(Answer.rows(prepared, "EXECUTE hot")).isEqualTo(rig.db.rows(HOT.replace("events", "twin")));
            Answer.rows(prepared, "BEGIN; " + SWAP);
            assertRefused(prepared, "SELECT * FROM shardline.query('SELECT min(m) FROM events') AS (m mood)");
            Answer.rows(prepared, "ROLLBACK");
        }
        assertSameEveryWay(rig, twin);
    }

    @Test
    void aValueThatIsAddedAndRenamedWithNoNodeRunningIsFollowed() {
        Rig rig = shared;
        Twin twin = sharedTwin;
        rig.stop();

        rig.db.execute("ALTER TYPE mood ADD VALUE 'calm'");
        twin.assertSame(HOT_ROW.replace("events", "{t}") + "'calm')");
        rig.db.execute("ALTER TYPE mood RENAME VALUE 'calm' TO 'quiet'; ALTER TYPE mood ADD VALUE 'calm'");

        awaitFollowed(rig.start());
        assertSameEveryWay(rig, twin);
    }

    @Test
    void aWriteFailsIfALabelIsRenamedAndRenamedBackWhileItRuns() throws SQLException {
        Rig rig = shared;
        Twin twin = sharedTwin;
        try (Connection writer = rig.db.connect();
                Connection gate = rig.db.connect()) {
            Answer.rows(gate, "SELECT pg_advisory_lock(1)");
            CompletableFuture<Answer> write = CompletableFuture.supplyAsync(
                    () -> Answer.of(writer, HOT_ROW + "(SELECT 'sad'::mood FROM pg_advisory_xact_lock(1)))"));
            await().atMost(Duration.ofSeconds(30))
                    .until(() -> rig.db.number(
                                    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")
                            > 0);

            rig.db.execute(SWAP);
            rig.db.execute(SWAP);
            Answer.rows(gate, "SELECT pg_advisory_unlock(1)");

            assertThat(write.join().sqlState()).isEqualTo("40001");
        }
        awaitFollowed(rig);
        twin.assertSameRows();
    }

    @Test
    void aLabelInsideACompositeThatPassesToANewValueIsRefusedAtOnce() throws SQLException {
        Rig rig = shared;
        Twin twin = sharedTwin;
        rig.db.execute("CREATE TYPE size AS ENUM ('s'); CREATE TYPE pair AS (s size, n integer)");
        rig.alter(twin, "ALTER TABLE {t} ADD p pair DEFAULT '(s,1)'");
        rig.db.execute("ALTER TYPE size RENAME VALUE 's' TO 'm'");
        awaitFollowed(rig);
        rig.stop();

        rig.db.execute("ALTER TYPE size ADD VALUE 's'");

        try (Connection session = rig.db.connect()) {
            assertRefused(session, HOT.replace(" m ", " p "));
            awaitFollowed(rig.start());
            assertThat(Answer.of(session, HOT.replace(" m ", " p ")).message()).contains("run shardline doctor");
        }
        rig.db.execute("ALTER TABLE events DROP p; ALTER TABLE twin DROP p");
        awaitFollowed(rig);
        twin.assertSameRows();
    }

    @Test
    void aShardThatHasTheTypeMustRenameItToo() throws SQLException {
        try (Rig rig = Rig.withShards(1)) {
            rig.shards.get("s1").execute(TYPES);
            Twin twin = moods(rig, 12);
            rig.alter(twin, "ALTER TABLE {t} ADD CHECK (m <> 'glad' OR id >= 0)");

            rig.db.execute(SWAP);

            assertThat(rig.failure(Job.ALTER, JobOption.STATEMENT, "ALTER TABLE events ALTER id SET DEFAULT 0"))
                    .contains("Run the same ALTER TYPE on each shard");
            try (Connection session = rig.db.connect()) {
                assertThat(Answer.of(session, HOT).message()).contains("if missing, try again");
            }
            rig.shards.get("s1").execute(SWAP);
            awaitFollowed(rig);
            assertSameEveryWay(rig, twin);
            assertThat(twin.assertSameAnswer(HOT_ROW.replace("events", "{t}") + "'sad')")
                            .sqlState())
                    .isEqualTo("23514");

            // The shard's values would otherwise become text under the labels that the shard still has.
            rig.db.execute(SWAP
                    + "; ALTER TABLE events DROP CONSTRAINT events_check; ALTER TABLE twin DROP CONSTRAINT twin_check");
            assertThat(rig.failure(Job.ALTER, JobOption.STATEMENT, "ALTER TABLE events ALTER id SET DEFAULT 0"))
                    .contains("Run the same ALTER TYPE on each shard");
            rig.shards.get("s1").execute(SWAP);
            awaitFollowed(rig);
            twin.assertSameRows();
        }
    }

    @Test
    void aNewCatalogReadsRecoveredFilesUnderTheLastLabels() {
        try (Rig lost = Rig.withShards(1);
                Rig rig = Rig.withShards(1)) {
            Twin old = moods(lost, 12);
            lost.alter(old, "ALTER TABLE {t} ADD later mood DEFAULT 'sad'");
            rename(lost, old, SWAP);
            lost.run(Job.RESTORE, JobOption.FROM, hour(0), JobOption.TO, hour(1));
            lost.run(Job.ARCHIVE, JobOption.TO, hour(1));
            rename(lost, old, "ALTER TYPE mood RENAME VALUE 'NULL' TO 'none'");
            lost.stop();
            rig.store = lost.store;
            rig.db.execute(TYPES.replace("'sad', 'glad'", "'glad', 'sad'").replace("NULL", "none"));
            rig.db.execute(TABLE + "; ALTER TABLE events ADD later mood");
            rig.manage("events");
            rig.start().backfill(hour(2), hour(3));
            rig.db.execute(HOT_ROW + "'sad')");

            rig.run(Job.RECOVER);

            String query = "SELECT * FROM %s WHERE ts < '2026-01-01 02:00Z' ORDER BY id";
            assertThat(rig.db.rows(query.formatted("events"))).isEqualTo(lost.db.rows(query.formatted("twin")));
            rig.db.execute(SWAP);
            lost.db.execute(SWAP);
            awaitFollowed(rig);
            assertThat(rig.db.rows(query.formatted("events"))).isEqualTo(lost.db.rows(query.formatted("twin")));
            assertThat(rig.db.rows(HOT)).containsExactly("-1|glad");

            // A table whose labels have a past of their own cannot tell what those in the files stand for.
            rig.db.execute("DROP TABLE events;" + TABLE + "; ALTER TABLE events ADD later mood");
            rig.backfill(hour(5), hour(6));
            rig.db.execute("ALTER TYPE mood RENAME VALUE 'none' TO 'other'");
            String source =
                    FileKeys.folderOf(lost.db.value("SELECT min(name) FROM shardline.segment WHERE shard IS NULL"));
            assertThat(rig.failure(Job.RECOVER, JobOption.SOURCE, source)).contains("has files or renames of its own");
        }
    }

    private static Twin moods(Rig rig, int rows) {
        rig.db.execute(TYPES + ";" + TABLE);
        rig.manage("public.events");
        Twin twin = Twin.create(rig.db, "events", "twin");
        rig.start().backfill(Rig.DAY, hour(3));
        insert(twin, 0, rows);
        rig.run(Job.ARCHIVE, JobOption.TO, hour(2));
        twin.assertSame(
                "INSERT INTO {t} VALUES ('2026-01-01Z', 9999, 'sad', '[0:1][1:2]={{sad,NULL},{\"NULL\",glad}}', 'glad')");
        return twin;
    }

    /** Spreads rows with every label, and with NULL, over the three hours. */
    private static void insert(Twin twin, int firstId, int rows) {
        twin.assertSame("""
                INSERT INTO {t} (ts, id, m, many, f)
                SELECT '2026-01-01Z'::timestamptz + (n - %1$d) * interval '3 hours' / %2$d, n, labels[1 + n %% 7],
                       CASE WHEN n %% 5 > 0 THEN labels[n %% 3:n %% 6] END, labels[1 + n %% 4]
                FROM generate_series(%1$d, %1$d + %2$d - 1) n, enum_range(NULL::mood) labels
                """.formatted(firstId, rows));
    }

    private static void rename(Rig rig, Twin twin, String statements) {
        rig.db.execute(statements);
        awaitFollowed(rig);
        assertSameEveryWay(rig, twin);
    }

    private static void awaitFollowed(Rig rig) {
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(20))
                .until(() -> table(rig).row().isSettled());
    }

    private static void assertSameEveryWay(Rig rig, Twin twin) {
        twin.assertSameRows();
        String query = "SELECT m, count(*) FROM %s WHERE m <> 'glad' GROUP BY 1 ORDER BY 1";
        String quoted = "$$" + query.formatted("events") + "$$";
        assertThat(rig.db.rows("SELECT shardline.explain(" + quoted + ")"))
                .anyMatch(line -> line.endsWith("fast path"));
        assertThat(rig.db.rows("SELECT * FROM shardline.query(" + quoted + ") AS (m mood, n bigint)"))
                .isEqualTo(rig.db.rows(query.formatted("twin")));
    }

    private static void assertRefused(Connection session, String sql) {
        Answer answer = Answer.of(session, sql);
        assertThat(answer.sqlState()).as("%s: %s", sql, answer).isEqualTo("40001");
        assertThat(answer.message()).contains("a label of an enum in public.events was renamed", "again in a moment");
    }

    private static long upToDateFiles(Rig rig) {
        List<Column> columns = table(rig).shape().stored();
        return rig.files().stream()
                .filter(key -> infoOf(rig, key)
                        .isUpToDate(columns.stream().map(Column::spec).toList()))
                .count();
    }

    private static FileInfo infoOf(Rig rig, String key) {
        return rig.lifecycle().store().use(store -> FileInfo.read(rig.store.resolve(key)));
    }

    private static ManagedTable table(Rig rig) {
        return rig.lifecycle()
                .coordinator()
                .get(sql -> ManagedTable.named(sql, "public.events").orElseThrow());
    }
}
