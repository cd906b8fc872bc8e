package io.shardline.integration.fork;

import static io.shardline.integration.Rig.hour;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.archiver.store.S3Settings;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.S3Server;
import io.shardline.testkit.ServerOptions;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

/** Forks of each kind of copy, and from each kind of store. */
class ForkOriginsTest {
    private static final Path TOOLS = Path.of("/usr/lib/postgresql/15/bin");

    @Test
    void aDumpOnAnotherServerWithRenumberedColumns() throws Exception {
        Assumptions.assumeTrue(Files.exists(TOOLS.resolve("pg_dump")));
        try (EmbeddedServer server =
                        EmbeddedServer.launch(ServerOptions.defaults().version(15));
                Rig production = Rig.withShards(1, server::createDatabase);
                TestDatabase restored = PostgresServer.shared().createDatabase()) {
            Twin twin = production.events();
            production.start().fill(twin, 3, 10);
            production.run(Job.ARCHIVE, JobOption.TO, hour(1));
            production.db.execute("CREATE TYPE mood AS ENUM ('ok', 'glad')");
            production.alter(
                    twin,
                    "ALTER TABLE {t} DROP tenant, ADD mood mood DEFAULT 'ok', ADD CHECK (note NOT IN ('a', 'b'))");
            twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01Z', 100, 'late', 'glad')");
            production.db.execute(
                    "ALTER TYPE mood RENAME VALUE 'ok' TO 'x'; ALTER TYPE mood RENAME VALUE 'glad' TO 'ok'; ALTER TYPE mood RENAME VALUE 'x' TO 'glad'");
            production.run(Job.PRECREATE, JobOption.FROM, Rig.DAY, JobOption.TO, hour(3));
            // No node has seen this rename when the dump is taken.
            production.stop();
            production.db.execute("ALTER TYPE mood RENAME VALUE 'glad' TO 'happy'");
            String dump = production.home.resolve("dump").toString();
            run(
                    "pg_dump",
                    "--format=custom",
                    "--file=" + dump,
                    production.db.asSuperuser().uri());
            run(
                    "pg_restore",
                    "--exit-on-error",
                    "--dbname=" + restored.asSuperuser().uri(),
                    dump);
            production.start().run(Job.ARCHIVE, JobOption.TO, hour(2));
            twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01Z', 101, 'later', 'ok')");

            try (Staging staging = new Staging(production, restored, "a")) {
                staging.fork();
                staging.rig.start();
                staging.assertHasProductionsRows();
                staging.rig.db.execute(
                        "INSERT INTO events (ts, id) VALUES ('2026-01-01Z', 102), ('2026-01-01 02:00Z', 103)");
                staging.rig.run(Job.ARCHIVE);
                assertThat(restored.number("SELECT count(*) FROM events WHERE mood = 'happy'"))
                        .isEqualTo(32);
            }
            twin.assertSameRows();
        }
    }

    @Test
    void aStandbyOnceItIsPromoted() {
        try (EmbeddedServer primary = EmbeddedServer.launch();
                Rig production = Rig.withShards(1, primary::createDatabase)) {
            Twin twin = production.events();
            production.start().fill(twin, 2, 10);
            try (EmbeddedServer standby = primary.startStandby();
                    Staging staging = new Staging(production, production.db.on(standby))) {
                assertThatThrownBy(staging::fork).hasMessageContaining("Promote it first");
                standby.promote();
                production.run(Job.ARCHIVE, JobOption.TO, hour(1));
                // The standby has a copy of the shard too, with production's tables in it.
                staging.rig.shards.put("s1", production.shards.get("s1").on(standby));

                staging.fork();

                staging.rig.start();
                staging.assertHasProductionsRows();
                staging.rig.db.execute("DELETE FROM events WHERE ts >= '2026-01-01 01:00Z'");
                staging.rig.run(Job.ARCHIVE);
            }
            production.run(Job.ARCHIVE);
            twin.assertSameRows();
        }
    }

    @Test
    void fromOnePrefixOfABucketToAnother() {
        Assumptions.assumeTrue(S3Server.isInstalled());
        try (S3Server s3 = S3Server.launch();
                Rig production = Rig.withShards(0)) {
            production.s3 = prefix(s3, "live", production);
            Twin twin = production.events();
            production.start().fill(twin, 4, 10);
            production.run(Job.ARCHIVE);
            List<String> files = production.files();
            try (Staging staging = Staging.copyOf(production)) {
                for (String shared : List.of("live/", "live/staging", "")) {
                    staging.rig.s3 = prefix(s3, shared, staging.rig);
                    assertThatThrownBy(staging::fork).hasMessageContaining("Give the copy an empty folder");
                }
                staging.rig.s3 = prefix(s3, "live-staging", staging.rig);

                staging.fork();

                staging.rig.start().run(Job.VERIFY);
                staging.assertHasProductionsRows();
                staging.rig.run(Job.ERASE, JobOption.TABLE, "events", JobOption.WHERE, "true");
            }
            assertThat(production.files()).isEqualTo(files);
            twin.assertSameRows();
        }
    }

    private static S3Settings prefix(S3Server s3, String prefix, Rig rig) {
        return new S3Settings(
                S3Server.BUCKET,
                prefix,
                s3.endpoint(),
                S3Server.REGION,
                () -> S3Server.ACCESS_KEY,
                s3::secretKey,
                rig.home.resolve("cache"),
                10 << 20);
    }

    private static void run(String tool, String... arguments) throws IOException, InterruptedException {
        ProcessBuilder command = new ProcessBuilder(TOOLS.resolve(tool).toString()).redirectErrorStream(true);
        command.command().addAll(List.of(arguments));
        Process process = command.start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
    }
}
