package io.shardline.integration.failover;

import static io.shardline.integration.failover.Production.PROMISED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.support.FaultPoints;
import io.shardline.table.archive.ArchiveRun;
import io.shardline.testkit.Twin;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.FileSystemUtils;

class StoreOutageTest {
    private final Rig rig = Rig.withShards(1);
    private final Twin twin = rig.events();
    private final Path aside = rig.home.resolve("aside");

    @BeforeEach
    void archiveAnHour() {
        rig.start().fill(twin, 2, 10);
        rig.run(Job.ARCHIVE, JobOption.TO, Rig.hour(1));
    }

    @AfterEach
    void stop() {
        rig.close();
    }

    @Test
    void nodesStartAndServeOnAReadOnlyStore() throws IOException {
        rig.stop();
        // Every write begins in this folder. Permissions would not stop root.
        Path scratch = rig.store.resolve(".scratch");
        FileSystemUtils.deleteRecursively(scratch);
        Files.createFile(scratch);

        rig.start().addNode(FaultPoints.NONE);

        assertInsertsGoOn();
        twin.assertSameRows();
        assertThat(rig.failure(Job.ARCHIVE)).contains("The store");
        Files.delete(scratch);
        assertArchivingGoesOn();
    }

    @Test
    void partitionsAreMadeWhileTheStoreIsUnmountedAndNothingLandsInItsPlace() throws IOException {
        unmount();

        assertInsertsGoOn();
        rig.start().addNode(FaultPoints.NONE);
        assertInsertsGoOn();

        assertThatThrownBy(() -> rig.attempt(Job.ARCHIVE)).hasMessageContaining("not mounted");
        assertThatThrownBy(() -> rig.lifecycle().claim(true)).hasMessageContaining("Mount it first");
        assertThat(rig.store).isEmptyDirectory();
        mount();
        assertArchivingGoesOn();
    }

    @ParameterizedTest
    @ValueSource(strings = {"before watch", "after swap"})
    void aStoreThatIsUnmountedDuringAJobGetsNoFileAndLosesNone(String moment) throws IOException {
        twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 00:30Z', 100)");
        rig.faults = point -> {
            if (point.equals(moment)) {
                unmount();
            }
        };

        rig.failure(Job.ARCHIVE);

        assertThat(rig.files()).isEmpty();
        rig.faults = FaultPoints.NONE;
        mount();
        assertArchivingGoesOn();
        rig.assertNothingIsLeftOver();
    }

    @Test
    void aNodeThatLosesItsStoreLeavesTheQueriesToTheOthers() throws IOException {
        Path mount = Files.createSymbolicLink(rig.home.resolve("mount"), rig.store);
        rig.store = mount;
        rig.addNode(FaultPoints.NONE);

        Files.delete(mount);

        await().atMost(PROMISED).until(() -> rig.db.number("SELECT count(gateway_host) FROM shardline.node") == 1);
        String ports = "SELECT option_value FROM pg_foreign_server, pg_options_to_table(srvoptions) WHERE srvname = '"
                + ArchiveRun.SERVER + "' AND option_name = 'port'";
        await().atMost(PROMISED)
                .until(() -> rig.db
                        .value(ports)
                        .equals(Integer.toString(rig.node().gateway().port())));
        assertArchivingGoesOn();
    }

    @Test
    void aNodeThatOnlyReadsMustSeeWhatOthersArchive() throws IOException {
        Path shared = rig.store;
        rig.store = rig.home.resolve("stale copy");
        FileSystemUtils.copyRecursively(shared, rig.store);
        FileSystemUtils.deleteRecursively(rig.store.resolve(".scratch"));
        Files.createFile(rig.store.resolve(".scratch"));
        rig.addNode(FaultPoints.NONE);

        assertThat(rig.failure(Job.ARCHIVE)).contains("does not share the store");

        assertThat(rig.statesBefore(Rig.hour(2))).containsExactly("archived", "hot");
    }

    private synchronized void unmount() {
        try {
            if (!Files.exists(aside)) {
                Files.move(rig.store, aside);
                Files.createDirectories(rig.store);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** As a mount does, this hides whatever has landed in the mount point. */
    private void mount() throws IOException {
        FileSystemUtils.deleteRecursively(rig.store);
        Files.move(aside, rig.store);
    }

    private void assertInsertsGoOn() {
        rig.clock.advance(Duration.ofHours(3));
        rig.run(Job.PRECREATE);
        twin.assertSame("INSERT INTO {t} VALUES ('" + rig.clock.instant() + "', 100), ('2026-01-01 00:30Z', 101)");
    }

    private void assertArchivingGoesOn() {
        await().atMost(PROMISED).ignoreExceptions().untilAsserted(() -> rig.run(Job.ARCHIVE));
        assertThat(rig.statesBefore(Rig.hour(2))).containsExactly("archived", "archived");
        twin.assertSameRows();
    }
}
