package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;
import io.shardline.testkit.Answer;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Inserts live rows while a backlog is archived. There are no shards, so that one session meets every lock. */
public final class LiveTraffic implements Scenario {
    private static final int HOURS = 6;
    private static final Duration PAUSE = Duration.ofMillis(2);
    private static final Duration IDLE = Duration.ofSeconds(4);

    @Override
    public String name() {
        return "traffic";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Data data = lab.data(Dataset.API_CALLS);
        try (BenchDeployment deployment = lab.deploy(data, Setup.NO_SHARDS);
                Connection session = deployment.coordinator().connect()) {
            deployment.load(HOURS);
            deployment.job("precreate", Map.of());
            // Any wait for a lock now shows as a failure.
            Answer.rows(session, "SET lock_timeout = '1ms'");
            Inserts idle = insertUntil(
                    session,
                    new CompletableFuture<Boolean>().completeOnTimeout(true, IDLE.toMillis(), TimeUnit.MILLISECONDS));
            Inserts busy = insertUntil(session, CompletableFuture.runAsync(() -> deployment.job("archive", 0, HOURS)));
            deployment.checkArchived(0, HOURS);
            Check.equal(
                    "Live rows",
                    deployment.coordinator().number("SELECT count(*) FROM api_calls WHERE id < 0"),
                    (long) idle.seconds().size() + busy.seconds().size());
            report.limit(
                    "Live inserts during a backlog",
                    busy.failures() + " of " + (busy.failures() + busy.seconds().size())
                            + " failed or waited for a lock",
                    "none",
                    busy.failures() == 0);
            report.ratio(
                    "Live inserts during a backlog, p99",
                    Timing.seconds(busy.p99()),
                    "idle: " + Timing.seconds(idle.p99()),
                    idle.p99() / busy.p99(),
                    Report.NO_TARGET);
        }
    }

    private record Inserts(List<Double> seconds, int failures) {
        double p99() {
            return seconds.stream()
                    .sorted()
                    .skip(seconds.size() * 99L / 100)
                    .findFirst()
                    .orElse(Double.NaN);
        }
    }

    private static Inserts insertUntil(Connection session, Future<?> end) throws Exception {
        List<Double> seconds = new ArrayList<>();
        int failures = 0;
        while (!end.isDone()) {
            long start = System.nanoTime();
            if (Answer.of(session, LateRows.insertAt("now()")).sqlState() == null) {
                seconds.add((System.nanoTime() - start) / 1e9);
            } else {
                failures++;
            }
            Thread.sleep(PAUSE.toMillis());
        }
        end.get();
        return new Inserts(seconds, failures);
    }
}
