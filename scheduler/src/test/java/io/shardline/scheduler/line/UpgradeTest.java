package io.shardline.scheduler.line;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.Option;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.FileSystemUtils;

/**
 * Each zip holds what a release stored: its store, and {@code pg_dump --inserts} of its coordinator and its shard. Their
 * table has two archived hours, a late row, a hot hour, a dropped and an added column, and a twin. The foreign servers' hosts are blanked out, and the late row's transaction id is raised above any test server's.
 */
class UpgradeTest {
    @ParameterizedTest
    @ValueSource(strings = "catalog-4.zip")
    void whatAReleaseStoredOpensWhole(String release) throws IOException {
        try (FileSystem stored = FileSystems.newFileSystem(Path.of("src/test/resources/releases", release));
                Rig rig = Rig.withShards(1)) {
            rig.db.asSuperuser().execute(Files.readString(stored.getPath("coordinator.sql")));
            rig.shards.get("s1").asSuperuser().execute(Files.readString(stored.getPath("shard.sql")));
            FileSystemUtils.copyRecursively(stored.getPath("/store"), rig.store);
            rig.manage("public.events");
            Twin twin = new Twin(rig.db, "events", "twin");

            rig.start();
            twin.assertSame("SELECT id FROM {t} WHERE ts < '2026-01-01 01:00Z' ORDER BY id");
            rig.line().claim(true);

            rig.run(Job.VERIFY);
            assertThat(rig.statesBefore(Rig.hour(3))).containsExactly("archived", "archived", "hot");
            twin.assertSameRows();
            twin.assertSame("SELECT mood, count(*), sum(cost), max(level) FROM {t} WHERE id > 3 GROUP BY 1 ORDER BY 1");
            twin.assertSame("INSERT INTO {t} (ts, id) VALUES ('2026-01-01 01:30Z', 101)");
            twin.assertSameRows();
            rig.run(Job.ARCHIVE, Option.TO, Rig.hour(3));
            twin.assertSameRows();
            rig.run(Job.RESTORE, Option.FROM, Rig.DAY, Option.TO, Rig.hour(3));
            twin.assertSameRows();
        }
    }
}
