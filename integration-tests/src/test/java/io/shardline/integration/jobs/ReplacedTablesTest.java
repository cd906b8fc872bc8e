package io.shardline.integration.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.testkit.Twin;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What nodes of an earlier release leave in the catalog during an upgrade must not cost a row. */
class ReplacedTablesTest {
    @Test
    void aSuccessorWithoutAProofIsBuiltAgain() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 1, 20);
            rig.faults = point -> {
                if (point.equals("before swap")) {
                    throw Kind.FAILED.error("Stopped before the swap", "");
                }
            };
            assertThat(rig.failure(Job.ARCHIVE)).contains("Stopped before the swap");
            String unproved = rig.files().get(0);
            rig.db.execute("DELETE FROM shardline.rewrite");
            rig.faults = point -> {};

            rig.run(Job.ARCHIVE);

            assertThat(rig.statesBefore(Rig.hour(1))).containsExactly("archived");
            assertThat(rig.files()).hasSize(1).doesNotContain(unproved);
            twin.assertSameRows();
            rig.assertNothingIsLeftOver();
        }
    }

    @Test
    void aTableThatWasReplacedAsEmptyIsKeptWhileItHasRows() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.dropSourceAfter = Duration.ofDays(1);
            rig.start().fill(twin, 1, 20);
            rig.run(Job.ARCHIVE);
            String replaced = rig.db.value(
                    "UPDATE shardline.segment SET silent_detectors = '{}', must_be_empty = true, due_at = now() WHERE due_at IS NOT NULL RETURNING name");

            assertThat(rig.failure(Job.ARCHIVE)).contains(replaced, "was kept");

            rig.shards.get("s1").execute("TRUNCATE " + replaced);
            rig.run(Job.ARCHIVE);
            rig.assertNothingIsLeftOver();
            twin.assertSameRows();
        }
    }
}
