package io.shardline.integration.fork;

import static io.shardline.integration.Rig.hour;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.catalog.TimeRange;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.fork.Fork;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ForkRefusalTest {
    private final Rig production = Rig.withShards(1);
    private final Twin twin = production.events();

    @AfterEach
    void close() {
        production.close();
    }

    @Test
    void nothingOfProductionIsTakenForTheCopys() throws IOException {
        production.start().fill(twin, 1, 10);
        try (Staging staging = Staging.copyOf(production, "s1");
                Staging itself = new Staging(production, production.db);
                Rig stranger = Rig.withShards(0)) {
            stranger.events();
            stranger.start().stop();
            production.stop();
            List<String> before = Staging.everythingIn(production);
            Rig copy = staging.rig;

            assertThatThrownBy(itself::fork).hasMessageContaining("is production itself");
            assertThatThrownBy(() -> fork(production, copy)).hasMessageContaining("is not the one in production");
            assertThatThrownBy(() -> fork(stranger, production)).hasMessageContaining("is no copy of");

            Path own = copy.store;
            Path link = Files.createSymbolicLink(copy.home.resolve("link"), production.store);
            for (Path shared : List.of(production.store, production.home, link.resolve("staging"))) {
                copy.store = shared;
                assertThatThrownBy(staging::fork).hasMessageContaining("Give the copy an empty folder");
            }
            copy.store = own;
            // As when production's folder is mounted a second time.
            Path mounted = Files.createDirectories(own).resolve("mounted");
            Files.createSymbolicLink(mounted, production.store);
            assertThatThrownBy(staging::fork).hasMessageContaining("Give the copy an empty folder");
            Files.delete(mounted);

            for (TestDatabase shared : List.of(production.shards.get("s1"), production.db)) {
                copy.shards.put("other", shared);
                assertThatThrownBy(staging::fork).hasMessageContaining("one of production's databases");
            }
            copy.shards.remove("other");

            copy.start();
            assertThatThrownBy(staging::fork).hasMessageContaining("Stop it");
            copy.stop();
            copy.policies.clear();
            assertThatThrownBy(staging::fork).hasMessageContaining("Add it under tables");

            assertThat(Staging.everythingIn(production)).isEqualTo(before);
            copy.manage("events");
            staging.fork();
            staging.assertHasProductionsRows();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ALTER TABLE events DROP note                     | has no column note
            ALTER TABLE events ALTER tenant TYPE bigint      | has changed the column tenant
            ALTER TABLE events ALTER id DROP NOT NULL        | does not have the NOT NULL of id
            ALTER TABLE events DROP CONSTRAINT small         | does not have the check small
            ALTER TYPE mood ADD VALUE 'glad'                 | the label 'glad'
            ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'      | have been renamed
            """)
    void rowsThatNoLongerFitTheDumpsSchemaAreRefusedBeforeTheCopyIsChanged(String change, String cause) {
        production.db.execute(
                "CREATE TYPE mood AS ENUM ('ok'); ALTER TABLE events ADD mood mood, ADD CONSTRAINT small CHECK (id < 99)");
        production.start().fill(twin, 1, 10);
        try (Staging staging = Staging.copyOf(production)) {
            if (change.startsWith("ALTER TYPE")) {
                production.db.execute(change);
                production.run(Job.ARCHIVE);
            } else {
                production.run(Job.ALTER, JobOption.STATEMENT, change);
            }

            assertThatThrownBy(staging::fork).hasMessageContainingAll(cause, "Restore a newer dump");
            assertThat(staging.rig.db.rows("TABLE shardline.fork")).isEmpty();
        }
    }

    @Test
    void aTableThatProductionTookOnAfterTheDumpIsNotLeftEmpty() {
        try (Staging staging = Staging.copyOf(production.start())) {
            production.fill(twin, 1, 10);
            assertThatThrownBy(staging::fork).hasMessageContaining("began to manage public.events after the dump");
        }
    }

    @Test
    void aSchemaChangeInAnUnfinishedCopyIsNamed() {
        production.start().fill(twin, 1, 10);
        try (Staging staging = Staging.copyOf(production)) {
            staging.rig.db.execute("CREATE USER MAPPING FOR app SERVER shardline_shard_s1");
            staging.faults = point -> assertThat(point).isNotEqualTo("after clear copy");
            assertThatThrownBy(staging::fork).hasMessageContaining("after clear copy");
            staging.faults = FaultPoints.NONE;

            staging.rig.db.execute("ALTER TABLE events RENAME note TO remark");
            assertThatThrownBy(staging::fork).hasMessageContaining("was changed in the copy");
            staging.rig.db.execute("ALTER TABLE events RENAME remark TO note");
            staging.fork();
            staging.assertHasProductionsRows();
        }
    }

    @Test
    void aDamagedFileStopsTheForkUntilItIsPutBack() throws IOException {
        production.start().fill(twin, 2, 10);
        production.run(Job.ARCHIVE, JobOption.TO, hour(1));
        try (Staging staging = Staging.copyOf(production)) {
            Path file = production.store.resolve(production.files().get(0));
            byte[] whole = Files.readAllBytes(file);
            byte[] damaged = whole.clone();
            damaged[20] ^= 1;
            Files.write(file, damaged);
            assertThatThrownBy(staging::fork).hasMessageContaining("does not match its checksum");
            assertThatThrownBy(() -> staging.rig.start().attempt(Job.PRECREATE)).hasMessageContaining("cut off");
            staging.rig.stop();
            Files.write(file, whole);

            Path own = staging.rig.store;
            staging.rig.store = staging.rig.home.resolve("another");
            assertThatThrownBy(staging::fork).hasMessageContaining("not the one that this fork began with");
            staging.rig.store = own;
            staging.fork();

            staging.rig.start().assertNothingIsLeftOver();
            staging.assertHasProductionsRows();
        }
    }

    private static void fork(Rig copy, Rig source) {
        new Fork(copy.settings(), source.settings(), TimeRange.ALL, FaultPoints.NONE).run(JobProgress.NONE);
    }
}
