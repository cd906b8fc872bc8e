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
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Queries on an archive in S3, with and without the cache, behind a proxy that delays each request and counts bytes. */
public final class S3Reads implements Scenario {
    private static final Duration DELAY = Duration.ofMillis(30);
    private static final double LOOK_UP_SECONDS = 0.3;
    private static final double MOST_FETCHED = 0.15;
    private static final int WARM_UPS = 4;
    private static final int RUNS = 7;
    private static final String STORE = "{store: 's3://%s', s3: {endpoint: '%s', region: %s, access-key: %s,"
            + " secret-key: '%s', cache-folder: '%s'}}";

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
        Path cache = lab.newFolder();
        try (S3Server server = S3Server.launch();
                FaultyProxy proxy = new FaultyProxy(server.endpoint().getPort());
                BenchDeployment deployment = lab.deploy(data, Setup.NO_SHARDS, store(server, proxy, cache))) {
            deployment.load(data.hours());
            deployment.job("archive", 0, data.hours());
            deployment.checkArchived(0, data.hours());
            deployment.restart();
            proxy.inject(request -> {
                LockSupport.parkNanos(DELAY.toNanos());
                return FaultyProxy.Fault.NONE;
            });
            long bytes = deployment.coordinator().number("SELECT sum(bytes) FROM shardline.files");
            long files = deployment.coordinator().number("SELECT count(*) FROM shardline.files");
            report.figure(
                    "S3, with %d ms added to each request".formatted(DELAY.toMillis()),
                    "%,d rows, %s, files: %d".formatted(data.rows(), Report.megabytes((double) bytes), files));
            new Queries(data, deployment, proxy, cache, bytes).addTo(report);
        }
    }

    private static String store(S3Server server, FaultyProxy proxy, Path cache) {
        return STORE.formatted(
                S3Server.BUCKET, proxy.endpoint(), S3Server.REGION, S3Server.ACCESS_KEY, server.secretKey(), cache);
    }

    private record Queries(Data data, BenchDeployment deployment, FaultyProxy proxy, Path cache, long bytes) {
        void addTo(Report report) throws Exception {
            String lookUp = "SELECT * FROM api_calls WHERE id = " + data.rows() * 2 / 3;
            String count = "SELECT count(*) FROM api_calls";
            String regions = "SELECT region, sum(cost) FROM api_calls GROUP BY 1";
            String tenants = "SELECT tenant_id, sum(cost) FROM api_calls GROUP BY 1";
            try (Connection session = deployment.coordinator().connect()) {
                report.figure("S3, uncached: one id, as a new node's first query", once(session, lookUp, lookUp));
                report.figure("S3, uncached: count(*)", once(session, data.parallel(count), count));
                Fetch fetch = uncached(session, data.parallel(regions), regions);
                report.limit("S3, uncached: cost by region", fetch, "under 15% fetched", fetch.share() < MOST_FETCHED);
                report.figure("S3, uncached: cost by tenant", uncached(session, data.parallel(tenants), tenants));
                fetch = uncached(session, lookUp, lookUp);
                report.limit(
                        "S3, uncached: one id, through the root",
                        fetch,
                        "under 300 ms",
                        fetch.seconds() < LOOK_UP_SECONDS);
                fetch = uncached(session, data.parallel(lookUp), lookUp);
                report.limit(
                        "S3, uncached: one id, shardline.query",
                        fetch,
                        "under 300 ms",
                        fetch.seconds() < LOOK_UP_SECONDS);
            }
            report.figure("S3, cached: cost by region", deployment.parallelQuery(regions));
            report.figure("S3, cached: one id, through the root", deployment.query(lookUp));
            report.figure("S3, cached: one id, shardline.query", deployment.parallelQuery(lookUp));
        }

        /** The median run. Before each, the cache's files are deleted, and with them goes all that is known of footers. */
        private Fetch uncached(Connection session, String sent, String meant) throws Exception {
            List<Fetch> runs = new ArrayList<>();
            while (runs.size() < WARM_UPS + RUNS) {
                try (Stream<Path> files = Files.walk(cache)) {
                    for (Path file : files.filter(path -> path.toString().endsWith(".tmp"))
                            .toList()) {
                        Files.delete(file);
                    }
                }
                runs.add(once(session, sent, meant));
            }
            return runs.stream()
                    .skip(WARM_UPS)
                    .sorted(Comparator.comparingDouble(Fetch::seconds))
                    .toList()
                    .get(RUNS / 2);
        }

        private Fetch once(Connection session, String sent, String meant) throws Exception {
            List<String> rows = new ArrayList<>();
            long before = proxy.answeredBytes();
            Timing timing = deployment.stopwatch().once(() -> rows.addAll(Answer.rows(session, sent)));
            long fetched = proxy.answeredBytes() - before;
            data.check(meant, rows);
            return new Fetch(timing, fetched, (double) fetched / bytes);
        }
    }

    private record Fetch(Timing timing, long bytes, double share) {
        double seconds() {
            return timing.wall();
        }

        @Override
        public String toString() {
            return String.format(Locale.ROOT, "%s, %,d kB fetched (%.1f%%)", timing, bytes / 1000, 100 * share);
        }
    }
}
