package io.shardline.integration.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.testkit.Twin;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Files follow the table's columns in the background, so that other engines meet one schema. */
class OutdatedFilesTest {
    private final Rig rig = Rig.withShards(0);
    private final Twin twin = rig.events();

    @BeforeEach
    void archive() {
        rig.start().fill(twin, 2, 150);
        rig.run(Job.ARCHIVE);
    }

    @AfterEach
    void close() {
        rig.close();
    }

    @Test
    void eachChangeThatOtherEnginesWouldSeeIsRewrittenOnce() {
        for (String change : List.of(
                "ADD doc jsonb",
                "ADD amount numeric DEFAULT 1.50",
                "RENAME note TO remark",
                "ALTER tenant TYPE bigint",
                "DROP remark")) {
            List<String> before = rig.files();
            rig.alter(twin, "ALTER TABLE {t} " + change);
            twin.assertSameRows();
            assertThat(rig.run(Job.ARCHIVE).steps()).anyMatch(step -> step.startsWith("rewrite the outdated file"));
            assertThat(rig.files()).as(change).hasSameSizeAs(before).doesNotContainAnyElementsOf(before);
            twin.assertSameRows();
            assertThat(rig.run(Job.ARCHIVE).steps()).as(change).isEmpty();
        }
        assertThat(
                        rig.db.rows(
                                "SELECT DISTINCT jsonb_path_query_array(file_info::jsonb, '$.columns[*].type') FROM shardline.segment WHERE shard IS NULL"))
                .containsExactly("[\"timestamp with time zone\", \"bigint\", \"bigint\", \"jsonb\", \"numeric\"]");
        rig.assertNothingIsLeftOver();
    }

    @Test
    void aChangeThatNoFileShowsRewritesNothing() {
        List<String> before = rig.files();
        rig.alter(twin, "ALTER TABLE {t} ALTER note TYPE text");
        rig.alter(twin, "ALTER TABLE {t} ALTER tenant SET NOT NULL");
        rig.run(Job.ARCHIVE);
        assertThat(rig.files()).isEqualTo(before);
    }

    @Test
    void theScheduleLeavesAFileOfToday() {
        List<String> before = rig.files();
        rig.alter(twin, "ALTER TABLE {t} RENAME note TO remark");
        runSchedule();
        assertThat(rig.files()).isEqualTo(before);

        rig.db.execute("UPDATE shardline.segment SET created_at = created_at - interval '1 day' WHERE shard IS NULL");
        runSchedule();
        assertThat(rig.files()).hasSameSizeAs(before).doesNotContainAnyElementsOf(before);
        twin.assertSameRows();
    }

    @Test
    void withTheSettingOffOnlyARangeThatIsAskedForIsRewritten() {
        List<String> before = rig.files();
        rig.rewriteOutdated = false;
        rig.start().alter(twin, "ALTER TABLE {t} RENAME note TO remark");
        rig.run(Job.ARCHIVE);
        assertThat(rig.files()).isEqualTo(before);
        rig.run(Job.ARCHIVE, JobOption.FROM, Rig.hour(1), JobOption.TO, Rig.hour(2));
        assertThat(rig.files()).hasSize(2).contains(before.get(0)).doesNotContain(before.get(1));
    }

    private void runSchedule() {
        assertThat(rig.lifecycle()
                        .run(JobRequest.of(Job.ARCHIVE, JobRequest.SCHEDULE), JobProgress.NONE)
                        .failures())
                .isEmpty();
    }
}
