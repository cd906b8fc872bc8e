package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.testkit.Answer;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What our triggers cost a write of one row. Rounds with and without them take turns, so that noise hits both. */
public final class SingleWrites implements Scenario {
    private static final int ROUNDS = 12;
    private static final int WARM_UP = 50;
    private static final int TIMED = 200;

    /** A write with the triggers may be at most 10% slower. */
    private static final double TARGET = 1 / 1.1;

    private static final String INSERT = LateRows.insertAt("now()");
    private static final String GUARDED_INSERT = INSERT.replace("VALUES (", "SELECT ")
            .replaceFirst("\\)$", " WHERE NOT EXISTS (SELECT FROM api_calls WHERE ts = now())");

    @Override
    public String name() {
        return "writes";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        for (Setup setup : List.of(Setup.NO_SHARDS, Setup.TWO_SHARDS)) {
            try (BenchDeployment deployment = lab.deploy(lab.data(Dataset.API_CALLS, 1, 20), setup)) {
                deployment.job("precreate", Map.of());
                // The node is stopped, since it would enable the triggers again.
                deployment.node().kill();
                String place = setup.shards() == 0 ? ", local" : ", on a shard";
                compare(report, deployment, "One insert" + place, "SELECT 1", INSERT, TARGET);
                compare(
                        report,
                        deployment,
                        "One insert by a session that also reads" + place,
                        "TABLE api_calls LIMIT 1",
                        INSERT,
                        TARGET);
                compare(
                        report,
                        deployment,
                        "One insert with NOT EXISTS" + place,
                        "SELECT 1",
                        GUARDED_INSERT,
                        Report.NO_TARGET);
                Check.equal(
                        "Rows",
                        deployment.coordinator().number("SELECT count(*) FROM api_calls"),
                        3L * 2 * ROUNDS * (WARM_UP + TIMED));
            }
        }
    }

    private static void compare(
            Report report, BenchDeployment deployment, String path, String first, String write, double target)
            throws SQLException {
        List<Long> guarded = new ArrayList<>();
        List<Long> bare = new ArrayList<>();
        try (Connection session = deployment.coordinator().connect();
                PreparedStatement statement = session.prepareStatement(write)) {
            Answer.rows(session, first);
            for (int round = 0; round < ROUNDS; round++) {
                setTriggers(deployment, "DISABLE");
                time(statement, bare);
                setTriggers(deployment, "ENABLE");
                time(statement, guarded);
            }
        }
        report.ratio(
                path, micros(guarded), "without our triggers: " + micros(bare), median(bare) / median(guarded), target);
    }

    private static void setTriggers(BenchDeployment deployment, String verb) {
        for (TestDatabase database :
                List.of(deployment.coordinator(), deployment.shard("s1"), deployment.shard("s2"))) {
            database.rows(
                            "SELECT DISTINCT tgrelid::regclass FROM pg_trigger WHERE tgname IN ('log_insert', 'shardline_guard_before')")
                    .forEach(table -> database.execute("ALTER TABLE ONLY " + table + " " + verb + " TRIGGER USER"));
        }
    }

    private static void time(PreparedStatement statement, List<Long> nanos) throws SQLException {
        for (int run = -WARM_UP; run < TIMED; run++) {
            long start = System.nanoTime();
            statement.execute();
            if (run >= 0) {
                nanos.add(System.nanoTime() - start);
            }
        }
    }

    private static double median(List<Long> nanos) {
        return (double) nanos.stream().sorted().toList().get(nanos.size() / 2);
    }

    private static String micros(List<Long> nanos) {
        return String.format(Locale.ROOT, "%.0f µs", median(nanos) / 1e3);
    }
}
