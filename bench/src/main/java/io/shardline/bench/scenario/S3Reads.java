package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;
import io.shardline.testkit.Answer;
import io.shardline.testkit.FaultyProxy;
import io.shardline.testkit.S3Server;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;

/**
 * Queries on an archive in S3, behind a proxy that delays each request and counts bytes. First the cache keeps nothing,
 * so that every run is cold. Then the node starts again with an empty cache of the usual size.
 */
public final class S3Reads implements Scenario {
    private static final Duration DELAY = Duration.ofMillis(30);
    private static final double LOOK_UP_SECONDS = 0.3;
    private static final double MOST_FETCHED = 0.15;
    private static final String AGGREGATE = "SELECT region, sum(cost) FROM api_calls GROUP BY 1";

    @Override
    public String name() {
        return "s3";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        if (!S3Server.isInstalled()) {
            report.figure("S3", "not measured, because minio is not on the PATH");
            return;
        }
        Data data = lab.data(Dataset.API_CALLS);
        try (S3Server server = S3Server.launch();
                FaultyProxy proxy = new FaultyProxy(server.endpoint().getPort());
                BenchDeployment deployment = lab.deploy(data, Setup.NO_SHARDS, store(server, proxy, "0B"))) {
            deployment.load(data.hours());
            deployment.job("archive", 0, data.hours());
            deployment.checkArchived(0, data.hours());
            proxy.inject(request -> {
                LockSupport.parkNanos(DELAY.toNanos());
                return FaultyProxy.Fault.NONE;
            });
            long bytes = deployment.coordinator().number("SELECT sum(bytes) FROM shardline.files");
            long files = deployment.coordinator().number("SELECT count(*) FROM shardline.files");
            report.figure(
                    "S3, with %d ms added to each request".formatted(DELAY.toMillis()),
                    "%,d rows in %d files of %s in all"
                            .formatted(data.rows(), files, Report.megabytes((double) bytes)));
            Run run = new Run(data, deployment, proxy, report, bytes);
            String lookUp = "SELECT * FROM api_calls WHERE id = " + data.rows() * 2 / 3;
            run.uncached(lookUp);
            deployment.restart(store(server, proxy, "10GB"));
            run.cached(lookUp);
        }
    }

    private static String store(S3Server server, FaultyProxy proxy, String cacheSize) {
        return "{store: 's3://%s', s3: {endpoint: '%s', region: %s, access-key: %s, secret-key: '%s', cache-folder: cache, cache-size: %s}}"
                .formatted(
                        S3Server.BUCKET,
                        proxy.endpoint(),
                        S3Server.REGION,
                        S3Server.ACCESS_KEY,
                        server.secretKey(),
                        cacheSize);
    }

    private record Run(Data data, BenchDeployment deployment, FaultyProxy proxy, Report report, long bytes) {
        void uncached(String lookUp) throws Exception {
            report.figure("S3, uncached: count(*)", once("SELECT count(*) FROM api_calls"));
            report.figure("S3, uncached: " + AGGREGATE, deployment.parallelQuery(AGGREGATE));
            Fetch aggregate = once(AGGREGATE);
            report.limit("S3, uncached: its bytes", aggregate.fetched(), "under 15%", aggregate.share() < MOST_FETCHED);
            String bill = "SELECT tenant_id, sum(cost) FROM api_calls GROUP BY 1 ORDER BY 2 DESC LIMIT 10";
            report.figure("S3, uncached: the same by tenant_id, a larger column", once(bill));
            report.under("S3, uncached: one id, through the root", deployment.query(lookUp), LOOK_UP_SECONDS);
            report.under("S3, uncached: one id, shardline.query", deployment.parallelQuery(lookUp), LOOK_UP_SECONDS);
            report.figure("S3, uncached: its bytes", once(lookUp).fetched());
        }

        void cached(String lookUp) throws Exception {
            report.figure("S3, uncached: one id, as a new node's first query", once(lookUp));
            report.figure("S3, cached: the aggregate", deployment.parallelQuery(AGGREGATE));
            report.figure("S3, cached: one id, through the root", deployment.query(lookUp));
            report.figure("S3, cached: one id, shardline.query", deployment.parallelQuery(lookUp));
        }

        private Fetch once(String sql) throws Exception {
            String call = data.parallel(sql);
            List<String> rows = new ArrayList<>();
            try (Connection session = deployment.coordinator().connect()) {
                long before = proxy.answeredBytes();
                Timing timing = deployment.stopwatch().once(() -> rows.addAll(Answer.rows(session, call)));
                long fetched = proxy.answeredBytes() - before;
                data.check(sql, rows);
                return new Fetch(timing, fetched, (double) fetched / bytes);
            }
        }
    }

    private record Fetch(Timing timing, long bytes, double share) {
        String fetched() {
            return String.format(Locale.ROOT, "%,d kB, %.1f%% of the archive", bytes / 1000, 100 * share);
        }

        @Override
        public String toString() {
            return timing + ", " + fetched();
        }
    }
}
