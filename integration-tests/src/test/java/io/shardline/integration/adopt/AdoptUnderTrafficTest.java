package io.shardline.integration.adopt;

import static io.shardline.lifecycle.job.Job.ADOPT;
import static io.shardline.lifecycle.job.JobOption.COLUMN;
import static io.shardline.lifecycle.job.JobOption.MOVE_KEYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.ServerOptions;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Needs Debian's postgresql-15 for pgbench, and postgresql-15-partman. */
class AdoptUnderTrafficTest {
    private static final Path PROGRAMS = Path.of("/usr/lib/postgresql/15/bin");

    /** A client ends, and pgbench with an error, if a statement fails or a read misses a row. */
    private static final String SCRIPT = """
            BEGIN;
            INSERT INTO log (ts, v) VALUES ({now}, 0) RETURNING id \\gset
            INSERT INTO twin SELECT * FROM log WHERE id = :id;
            UPDATE log SET v = v + 1 WHERE id = :id;
            UPDATE twin SET v = v + 1 WHERE id = :id;
            COMMIT;
            SELECT 1 / count(*) FROM recent WHERE id = :id;
            """;

    @Test
    void aPlainTableWithAKeyAViewAndGrants() throws Exception {
        assumeTrue(Files.exists(PROGRAMS.resolve("pgbench")));
        try (Rig rig = Rig.withShards(0)) {
            TestDatabase client = rig.db.asNewRole();
            rig.db.execute("""
                    CREATE TABLE log (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ts timestamptz NOT NULL, v int);
                    INSERT INTO log (ts, v) SELECT '2026-01-09'::timestamptz + n * interval '10 s', n FROM generate_series(1, 20000) n;
                    CREATE VIEW recent AS TABLE log
                    """);
            Twin twin = Twin.create(rig.db, "log", "twin");
            rig.db.execute(
                    "CREATE INDEX ON twin (id); GRANT SELECT, INSERT, UPDATE ON log, twin, recent TO " + client.user());
            rig.manage("log");
            rig.start();

            underTraffic(rig, client, () -> rig.run(ADOPT, COLUMN, "ts", MOVE_KEYS, true));

            twin.assertSameRows();
        }
    }

    @Test
    void aTableMadeByPgPartman() throws Exception {
        assumeTrue(Files.exists(Path.of("/usr/share/postgresql/15/extension/pg_partman.control")));
        try (EmbeddedServer server =
                        EmbeddedServer.launch(ServerOptions.defaults().version(15), PROGRAMS);
                Rig rig = Rig.withShards(0, server::createDatabase)) {
            TestDatabase db = rig.db;
            TestDatabase admin = db.asSuperuser();
            // pg_partman lays its partitions out around the server's own time.
            rig.clock.set(Instant.ofEpochSecond(db.number("SELECT extract(epoch FROM now())::bigint")));
            db.execute("""
                    CREATE TABLE log (id bigserial, ts timestamptz NOT NULL, v int) PARTITION BY RANGE (ts);
                    CREATE INDEX ON log (ts);
                    CREATE TABLE log_template (LIKE log, PRIMARY KEY (id));
                    CREATE VIEW recent AS TABLE log
                    """);
            admin.execute("""
                    CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman;
                    SELECT partman.create_parent('public.log', 'ts', 'native', 'daily', p_premake := 2, p_template_table := 'public.log_template',
                                                 p_start_partition := (now() - interval '10 days')::text)
                    """);
            db.execute(
                    "INSERT INTO log (ts, v) SELECT now() - n * interval '10 min', n FROM generate_series(1, 1400) n");
            Twin twin = Twin.create(db, "log", "twin");
            rig.manage("log");
            rig.start();

            String grant = "GRANT USAGE ON SCHEMA partman TO app; GRANT SELECT ON partman.part_config TO app";
            assertThat(rig.failure(ADOPT)).contains(grant, "keys of their own");
            admin.execute(grant);
            String release = "DELETE FROM partman.part_config WHERE parent_table = 'public.log'";
            List<String> handOver = db.rows(
                    "SELECT 'ALTER TABLE public.' || inhrelid::regclass || ' OWNER TO app' FROM pg_inherits WHERE inhparent = 'log'::regclass");
            assertThat(rig.failure(ADOPT, MOVE_KEYS, true)).contains(release).contains(handOver);
            admin.execute(release + ";" + String.join(";", handOver));

            underTraffic(rig, db, () -> rig.run(ADOPT, MOVE_KEYS, true));

            rig.run(Job.ARCHIVE);
            assertThat(rig.statesBefore(rig.clock.instant().minus(Duration.ofDays(8))))
                    .isNotEmpty()
                    .containsOnly("archived");
            twin.assertSameRows();
            rig.assertNothingIsLeftOver();
        }
    }

    private static void underTraffic(Rig rig, TestDatabase client, Runnable work) throws Exception {
        Path script = Files.writeString(
                rig.home.resolve("traffic.sql"),
                SCRIPT.replace("{now}", "to_timestamp(" + rig.clock.instant().getEpochSecond() + ")"));
        Path output = rig.home.resolve("traffic.log");
        ProcessBuilder command = new ProcessBuilder(
                        PROGRAMS.resolve("pgbench").toString(),
                        "--no-vacuum",
                        "--protocol=prepared",
                        "--client=3",
                        "--time=300",
                        "--file=" + script,
                        client.uri())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        Process pgbench = command.start();
        try {
            awaitWrites(rig.db, pgbench);
            work.run();
            awaitWrites(rig.db, pgbench);
            // This is how its own timer ends a run.
            new ProcessBuilder("sh", "-c", "kill -ALRM " + pgbench.pid())
                    .start()
                    .waitFor();
            assertThat(pgbench.waitFor(30, TimeUnit.SECONDS)).isTrue();
            assertThat(Files.readString(output))
                    .contains("number of failed transactions: 0 ")
                    .doesNotContain("error");
            assertThat(pgbench.exitValue()).isZero();
        } finally {
            pgbench.destroyForcibly();
        }
    }

    private static void awaitWrites(TestDatabase db, Process pgbench) {
        long before = db.number("SELECT count(*) FROM twin");
        while (pgbench.isAlive() && db.number("SELECT count(*) FROM twin") < before + 20) {
            Thread.onSpinWait();
        }
    }
}
