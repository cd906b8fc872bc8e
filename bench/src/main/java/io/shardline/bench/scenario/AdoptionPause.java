package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Copy;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Pgbench;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.util.Map;
import java.util.regex.Pattern;

/** Adopts a plain table with a primary key, a view and grants, and a year of daily partitions, under pgbench. */
public final class AdoptionPause implements Scenario {
    private static final int MOST_HOURS = 20;
    private static final Pattern PAUSE = Pattern.compile("pause in ms: (\\d+)");

    /** A client ends with an error if it does not find its own row through the view. */
    private static final String TRAFFIC = """
            WITH made AS (INSERT INTO api_calls VALUES (now(), -nextval('live_ids'), 1, 'eu-west', 'GET', '/', 200, 1, 1, 0) RETURNING *)
            INSERT INTO live_twin SELECT * FROM made RETURNING id \\gset
            SELECT 1 / count(*) FROM calls WHERE id = :id AND ts > now() - interval '1 hour';
            """;

    @Override
    public String name() {
        return "adopt";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        if (Pgbench.program().isEmpty()) {
            report.figure("Adoption", "not measured: pgbench is not installed");
            return;
        }
        Data data = lab.data(Dataset.API_CALLS);
        plain(lab, data, report);
        partitioned(lab, data, 30, report);
        partitioned(lab, data, lab.size().partitions(365), report);
    }

    private static void plain(Lab lab, Data data, Report report) throws Exception {
        int hours = Math.min(MOST_HOURS, data.hours());
        long rows = hours * data.perHour();
        try (BenchDeployment deployment = lab.deploy(data, Setup.NO_SHARDS);
                Connection session = deployment.coordinator().connect()) {
            TestDatabase db = deployment.coordinator();
            db.execute("DROP TABLE api_calls; " + data.dataset().plainTable());
            for (int hour = 0; hour < hours; hour++) {
                Copy.fromFile(session, data.table(), data.csv(hour));
            }
            db.execute("ALTER TABLE api_calls ADD PRIMARY KEY (id)");
            db.execute("VACUUM ANALYZE api_calls");
            db.asSuperuser().execute("CHECKPOINT");

            Timing timing = adopt(lab, deployment, String.format("a plain table of %,d rows", rows), report);

            data.checkRows(db, 0, hours);
            report.figure("Adoption of a plain table, with its BRIN index", timing.rate(rows));
        }
    }

    /** The pause depends on the number of partitions and not on their rows, so they are empty. */
    private static void partitioned(Lab lab, Data data, int days, Report report) throws Exception {
        try (BenchDeployment deployment = lab.deploy(data, Setup.NO_SHARDS)) {
            deployment.coordinator().execute("""
                    ALTER TABLE api_calls ADD PRIMARY KEY (id, ts);
                    DO $$ BEGIN FOR n IN 1..%d LOOP
                        EXECUTE format('CREATE TABLE day_%%s PARTITION OF api_calls FOR VALUES FROM (%%L) TO (%%L)',
                                       n, current_date + 2 - n, current_date + 3 - n);
                    END LOOP; END $$
                    """.formatted(days));
            adopt(lab, deployment, days + " daily partitions", report);
        }
    }

    private static Timing adopt(Lab lab, BenchDeployment deployment, String what, Report report) throws Exception {
        TestDatabase db = deployment.coordinator();
        TestDatabase client = db.asNewRole();
        db.execute("""
                CREATE VIEW calls AS TABLE api_calls; CREATE TABLE live_twin (LIKE api_calls); CREATE SEQUENCE live_ids;
                GRANT SELECT, INSERT ON api_calls, calls, live_twin TO %1$s; GRANT USAGE ON live_ids TO %1$s
                """.formatted(client.user()));
        try (Pgbench traffic = new Pgbench(client, TRAFFIC, lab.newFolder())) {
            awaitWrites(db, traffic);
            StringBuilder answer = new StringBuilder();
            Timing timing = deployment
                    .stopwatch()
                    .once(() -> answer.append(deployment.job("adopt", Map.of("column", "ts", "move-keys", true))));
            awaitWrites(db, traffic);
            double longest = traffic.finish();
            Check.sameRows(
                    "the live rows", db.rows("SELECT * FROM api_calls WHERE id < 0"), db.rows("TABLE live_twin"));
            double pause = Long.parseLong(PAUSE.matcher(answer)
                            .results()
                            .findFirst()
                            .orElseThrow()
                            .group(1))
                    / 1e3;
            report.limit("Adoption of " + what + ", pause", Timing.seconds(pause), "under 1 s", pause < 1);
            report.figure("Adoption of " + what + ", longest pgbench transaction", Timing.seconds(longest));
            return timing;
        }
    }

    private static void awaitWrites(TestDatabase db, Pgbench traffic) throws InterruptedException {
        String written = "SELECT last_value FROM live_ids";
        long before = db.number(written);
        while (traffic.isRunning() && db.number(written) < before + 50) {
            Thread.sleep(50);
        }
    }
}
