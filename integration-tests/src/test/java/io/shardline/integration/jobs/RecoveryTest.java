package io.shardline.integration.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.PostgresServer;
import io.shardline.testkit.ServerOptions;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

class RecoveryTest {
    @Test
    void aLostCatalogIsRebuiltFromTheFilesAlone() throws IOException {
        try (Rig lost = Rig.withShards(0);
                Rig rig = Rig.withShards(1)) {
            Twin old = lost.events();
            lost.deleteFilesAfter = Duration.ofDays(7);
            lost.start().fill(old, 3, 10);
            lost.run(Job.ARCHIVE);
            lost.alter(old, "ALTER TABLE {t} DROP tenant, ADD level integer DEFAULT 7");
            lost.alter(old, "ALTER TABLE {t} RENAME note TO tenant");
            old.assertSame("INSERT INTO {t} VALUES ('2026-01-01 01:30Z', 100, 'late', 8)");
            lost.run(Job.ARCHIVE);
            String damaged = lost.files().get(3);
            byte[] whole = Files.readAllBytes(lost.store.resolve(damaged));
            Files.write(lost.store.resolve(damaged), Arrays.copyOf(whole, 100));
            lost.stop();
            rig.store = lost.store;
            rig.db.execute(
                    "CREATE TABLE events (level bigint DEFAULT 9, tenant text, id bigint, ts timestamptz) PARTITION BY RANGE (ts)");
            rig.manage("events");

            assertThat(rig.start().failure(Job.RECOVER)).contains(damaged);
            Files.write(lost.store.resolve(damaged), whole);
            rig.run(Job.RECOVER);

            String query = "SELECT ts, id, tenant, level FROM %s ORDER BY id";
            assertThat(rig.db.rows(query.formatted("events")))
                    .hasSize(31)
                    .isEqualTo(lost.db.rows(query.formatted("twin")));
            rig.run(Job.RESTORE, JobOption.FROM, Rig.DAY, JobOption.TO, Rig.hour(3));
            assertThat(rig.db.rows(query.formatted("events"))).isEqualTo(lost.db.rows(query.formatted("twin")));
        }
    }

    @Test
    void aRestoredDumpChangesNothingUntilItIsToldWhatItIs() throws Exception {
        Path tools = Path.of("/usr/lib/postgresql/15/bin");
        Assumptions.assumeTrue(Files.exists(tools.resolve("pg_dump")));
        try (EmbeddedServer server =
                        EmbeddedServer.launch(ServerOptions.defaults().version(15));
                Rig original = Rig.withShards(1, server::createDatabase)) {
            Twin twin = original.events();
            original.start().fill(twin, 2, 10);
            original.run(Job.ARCHIVE, JobOption.TO, Rig.hour(1));
            // A dump closes the gap, so that later columns get other numbers.
            original.alter(twin, "ALTER TABLE {t} DROP tenant, ADD level integer DEFAULT 7");
            original.stop();
            Path dump = original.home.resolve("dump.sql");
            run(
                    tools.resolve("pg_dump"),
                    "--file=" + dump,
                    original.db.asSuperuser().uri());

            for (boolean inProduction : new boolean[] {false, true}) {
                try (Rig copy = new Rig(server.createDatabase())) {
                    run(
                            tools.resolve("psql"),
                            "-q",
                            "--set=ON_ERROR_STOP=1",
                            "--file=" + dump,
                            copy.db.asSuperuser().uri());
                    copy.shards.putAll(original.shards);
                    copy.store = original.store;
                    copy.manage("events");
                    assertThatThrownBy(() -> copy.start().attempt(Job.ARCHIVE)).hasMessageContaining("claim --clone");

                    copy.lifecycle().claim(inProduction);

                    if (inProduction) {
                        copy.run(Job.ARCHIVE);
                        new Twin(copy.db, "events", "twin").assertSameRows();
                    } else {
                        assertThatThrownBy(() -> copy.db.execute("DELETE FROM events WHERE ts >= '2026-01-01 01:00Z'"))
                                .hasMessageContaining("user mapping not found");
                        assertThatThrownBy(() -> copy.attempt(Job.ARCHIVE)).hasMessageContaining("cut off");
                        original.start().run(Job.VERIFY);
                        twin.assertSameRows();
                        original.stop();
                    }
                }
            }
            assertThatThrownBy(() -> original.start().attempt(Job.ARCHIVE)).hasMessageContaining("another copy");
        }
    }

    @Test
    void aPromotedStandbyThatMissedAnArchivalStopsAndThenRecoversIt() {
        try (EmbeddedServer primary = EmbeddedServer.launch();
                TestDatabase shard = PostgresServer.shared().createDatabase();
                Rig rig = new Rig(primary.createDatabase())) {
            Twin twin = rig.events();
            rig.shards.put("s1", shard);
            rig.start().fill(twin, 2, 10);
            rig.stop();
            try (EmbeddedServer standby = primary.startStandby();
                    Rig promoted = new Rig(rig.db.on(standby))) {
                standby.promote();
                rig.start().run(Job.ARCHIVE, JobOption.TO, Rig.hour(1));
                rig.stop();
                promoted.shards.putAll(rig.shards);
                promoted.store = rig.store;
                promoted.manage("events");
                assertThatThrownBy(() -> promoted.start().attempt(Job.ARCHIVE))
                        .hasMessageContaining("timeline 00000002");
                Twin its = new Twin(promoted.db, "events", "twin");
                assertThatThrownBy(its::assertSameRows).hasMessageContaining("does not exist");

                promoted.lifecycle().claim(true);
                promoted.run(Job.RECOVER);

                its.assertSameRows();
                promoted.run(Job.ARCHIVE);
                promoted.assertNothingIsLeftOver();
            }
        }
    }

    private static void run(Path tool, String... arguments) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(Stream.concat(Stream.of(tool.toString()), Stream.of(arguments))
                        .toList())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
    }
}
