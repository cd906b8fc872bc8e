package io.shardline.integration.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Policy;
import io.shardline.integration.Rig;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.TestDatabase;
import io.shardline.testkit.Twin;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Nodes and commands whose files differ, and files that change. */
class WantedSettingsTest {
    private final Rig rig = Rig.withShards(2);
    private final TestDatabase spare = rig.shards.remove("s2");
    private final Twin twin = rig.events();
    private final Policy events = rig.policies.get(0);

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void aCorrectedUrlIsUndoneByNeitherAStaleNodeNorACommand() {
        Settings old = file("b");

        TestDatabase oldPrimary = rig.shards.get("s1");
        TestDatabase promoted = spare;
        LifecycleNode stale = rig.addNode(old).line();
        rig.shards.put("s1", promoted);
        rig.addNode(file("a")).line().run(Rig.request(Job.PRECREATE), JobProgress.NONE);
        String tables = "SELECT count(*) FROM pg_class";
        long onOldPrimary = oldPrimary.number(tables);

        rig.backfill(Rig.hour(2), Rig.hour(3));
        assertThat(serverOption("dbname")).isEqualTo(promoted.name());
        try (LifecycleNode command = open(old)) {
            run(command, Job.PRECREATE, JobOption.FROM, Rig.hour(3), JobOption.TO, Rig.hour(4));
        }

        assertThat(serverOption("dbname")).isEqualTo(promoted.name());
        assertThat(oldPrimary.number(tables)).isEqualTo(onOldPrimary);
        twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 02:30Z', 100), ('2026-01-01 03:30Z', 101)");
        twin.assertSameRows();
        assertThat(stale.settingsDifferences()).singleElement().asString().contains("shard s1: address");
    }

    @Test
    void aLongerRetainOutlastsStaleNodesAndCommandsUntilItIsReverted() {
        events.retain = Duration.ofDays(30);
        Settings oldOfA = file("a");
        Settings oldOfB = file("b");
        Settings oldOfNewcomer = file("c");
        rig.addNode(oldOfB);
        rig.fill(twin, 2, 10);
        rig.run(Job.ARCHIVE);
        events.retain = Duration.ofDays(90);
        rig.addNode(file("a"));
        rig.clock.advance(Duration.ofDays(40));

        rig.run(Job.RETAIN);
        twin.assertSameRows();
        run(rig.addNode(oldOfNewcomer).line(), Job.RETAIN);
        rig.stop();
        events.retain = Duration.ofDays(9);
        try (LifecycleNode command = open(file("laptop"))) {
            run(command, Job.RETAIN);
        }
        run(rig.addNode(oldOfB).line(), Job.RETAIN);
        twin.assertSameRows();

        rig.stop();
        run(rig.addNode(oldOfA).line(), Job.RETAIN);
        assertThat(rig.db.number("SELECT count(*) FROM events")).isZero();
    }
    // MORE
    /** The rig's present settings, as the file of the node with this name. */
    private Settings file(String node) {
        rig.name = node;
        return rig.settings();
    }

    private LifecycleNode open(Settings settings) {
        return LifecycleNode.open(settings, rig.clock, FaultPoints.NONE);
    }

    private static void run(LifecycleNode node, Job job, Object... options) {
        assertThat(node.run(Rig.request(job, options), JobProgress.NONE).failures())
                .isEmpty();
    }

    private String serverOption(String name) {
        return rig.db.value(
                "SELECT option_value FROM pg_foreign_server, pg_options_to_table(srvoptions) WHERE srvname = 'shardline_shard_s1' AND option_name = '"
                        + name + "'");
    }
}
