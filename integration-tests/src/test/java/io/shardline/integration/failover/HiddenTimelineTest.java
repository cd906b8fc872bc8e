package io.shardline.integration.failover;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.springframework.util.FileSystemUtils;

class HiddenTimelineTest {
    @Test
    void aReleasedCatalogIsUpgradedInPlaceAfterTheServerHasBegunToHideIt() throws IOException {
        try (FileSystem stored = FileSystems.newFileSystem(Path.of("src/test/resources/releases/catalog-4.zip"));
                Rig rig = Rig.withShards(1)) {
            rig.db.asSuperuser().execute(Files.readString(stored.getPath("coordinator.sql")));
            rig.shards.get("s1").asSuperuser().execute(Files.readString(stored.getPath("shard.sql")));
            FileSystemUtils.copyRecursively(stored.getPath("/store"), rig.store);
            rig.db.asSuperuser().execute("""
                    UPDATE shardline.installation SET identity = shardline.identity();
                    REVOKE ALL ON FUNCTION pg_current_wal_lsn(), pg_walfile_name(pg_lsn), pg_control_system() FROM PUBLIC
                    """);
            rig.manage("public.events");

            rig.start().run(Job.PRECREATE);

            Twin twin = new Twin(rig.db, "events", "twin");
            twin.assertSame("INSERT INTO {t} (ts, id) VALUES ('" + Rig.NOW + "', 101)");
            twin.assertSame("SELECT id FROM {t} WHERE ts >= '" + Rig.NOW + "'");
        }
    }
}
