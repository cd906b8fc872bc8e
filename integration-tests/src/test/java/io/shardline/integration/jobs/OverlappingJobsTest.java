package io.shardline.integration.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.integration.Rig;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.scheduler.GatewayNode;
import io.shardline.testkit.Twin;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What one run has planned, another may have done or removed by the time that it gets there. */
class OverlappingJobsTest {
    @Test
    void runsOfOneJobOnTwoNodesAllSucceed() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.policies.get(0).retain = Duration.ofDays(9).plusHours(1);
            rig.start().fill(twin, 30, 2);
            GatewayNode other = rig.addNode(point -> {});

            for (Job job : List.of(Job.PRECREATE, Job.ARCHIVE, Job.RETAIN)) {
                JobRequest request = JobRequest.of(job, JobRequest.SCHEDULE);
                runAtOnce(rig.node(), other, request, request, request, request);
            }

            assertThat(rig.db.rows("SELECT * FROM shardline.trouble")).isEmpty();
            rig.db.execute("DELETE FROM twin WHERE ts < '2026-01-02Z'");
            twin.assertSameRows();
            rig.assertNothingIsLeftOver();
        }
    }

    @Test
    void differentJobsAtOnceAllSucceedAndCountEachErasedRowOnce() {
        try (Rig rig = Rig.withShards(1)) {
            Twin twin = rig.events();
            rig.start().fill(twin, 12, 7);
            rig.run(Job.ARCHIVE, JobOption.TO, Rig.hour(6));
            twin.assertSame(
                    "INSERT INTO {t} SELECT '2026-01-01Z'::timestamptz + n * interval '1 hour', 100 + n, 3 FROM generate_series(0, 5) n");
            JobRequest erase = Rig.request(Job.ERASE, JobOption.TABLE, "events", JobOption.WHERE, "tenant = 3");

            List<JobResult> results = runAtOnce(
                    rig.node(),
                    rig.addNode(point -> {}),
                    erase,
                    erase,
                    Rig.request(Job.ARCHIVE),
                    Rig.request(Job.ARCHIVE),
                    Rig.request(Job.VERIFY),
                    Rig.request(Job.ANALYZE),
                    Rig.request(Job.RETAIN));

            assertThat(results.stream()
                            .flatMap(result -> Pattern.compile("rows erased: (\\d+)")
                                    .matcher(result.summary())
                                    .results())
                            .mapToInt(count -> Integer.parseInt(count.group(1)))
                            .sum())
                    .isEqualTo(18);
            rig.db.execute("DELETE FROM twin WHERE tenant = 3");
            twin.assertSameRows();
        }
    }

    @Test
    void aFileThatIsReplacedDuringVerifyIsNotCalledDamaged() {
        try (Rig rig = Rig.withShards(0)) {
            Twin twin = rig.events();
            rig.workers = 1;
            rig.start().fill(twin, 2, 5);
            rig.run(Job.ARCHIVE);
            twin.assertSame("INSERT INTO {t} VALUES ('2026-01-01 01:30Z', 100)");
            rig.run(Job.VERIFY);
            GatewayNode other = rig.addNode(point -> {});
            AtomicBoolean first = new AtomicBoolean(true);

            JobResult result = rig.lifecycle().run(Rig.request(Job.VERIFY), (done, total, step) -> {
                if (first.getAndSet(false)) {
                    other.lifecycle().run(Rig.request(Job.ARCHIVE), JobProgress.NONE);
                }
            });

            assertThat(result.failures()).isEmpty();
            assertThat(result.summary()).contains("rows verified: 11");
        }
    }

    @Test
    void aRangeThatAnotherRunHasRecoveredIsLeftAtThat() {
        try (Rig lost = Rig.withShards(0);
                Rig rig = Rig.withShards(0)) {
            Twin old = lost.events();
            lost.start().fill(old, 2, 5);
            lost.run(Job.ARCHIVE);
            lost.stop();
            rig.store = lost.store;
            rig.events();
            AtomicBoolean first = new AtomicBoolean(true);

            JobResult result = rig.start().lifecycle().run(Rig.request(Job.RECOVER), (done, total, step) -> {
                if (first.getAndSet(false)) {
                    rig.run(Job.RECOVER, JobOption.TABLE, "events");
                }
            });

            assertThat(result.failures()).isEmpty();
            assertThat(rig.db.number("SELECT count(*) FROM events")).isEqualTo(10);
        }
    }

    /** The nodes take the requests in turn, and none may fail. */
    private static List<JobResult> runAtOnce(GatewayNode one, GatewayNode other, JobRequest... requests) {
        List<CompletableFuture<JobResult>> runs = IntStream.range(0, requests.length)
                .mapToObj(i -> CompletableFuture.supplyAsync(
                        () -> (i % 2 == 0 ? one : other).lifecycle().run(requests[i], JobProgress.NONE),
                        work -> new Thread(work).start()))
                .toList();
        List<JobResult> results = runs.stream().map(CompletableFuture::join).toList();
        assertThat(results).flatMap(JobResult::failures).isEmpty();
        return results;
    }
}
