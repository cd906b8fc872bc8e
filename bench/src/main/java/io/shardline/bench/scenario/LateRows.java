package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Copy;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Streams;
import io.shardline.bench.lab.Timing;
import io.shardline.testkit.Answer;
import java.sql.Connection;

/** Writes into archived hours, beside the same writes into hot ones. */
public final class LateRows implements Scenario {
    private static final int HOURS = 3;
    private static final int SINGLE_ROWS = 200;

    @Override
    public String name() {
        return "late";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Data data = lab.data(Dataset.API_CALLS, 2 * HOURS, lab.size().rows(100_000));
        try (BenchDeployment deployment = lab.deploy(data, Setup.TWO_SHARDS);
                Connection session = deployment.coordinator().connect()) {
            deployment.job("precreate", 0, 2 * HOURS);
            deployment.job("archive", 0, HOURS);
            Streams.Step copy = hour -> Copy.fromFile(session, data.table(), data.csv(hour));
            Timing late = deployment.stopwatch().median(0, HOURS, copy);
            Timing hot = deployment.stopwatch().median(HOURS, 2 * HOURS, copy);
            data.checkRows(deployment.coordinator(), 0, 2 * HOURS);
            report.rates("Late rows by COPY", data.perHour(), late, "into a hot hour", hot, Report.NO_TARGET);

            Timing fold = deployment.stopwatch().once(() -> deployment.job("archive", 0, HOURS));
            deployment.checkArchived(0, HOURS);
            report.figure("Folding late rows into their files", fold.rate(HOURS * data.perHour()));

            report.times(
                    "One late row",
                    singleRows(deployment, session, 0),
                    "into a hot hour",
                    singleRows(deployment, session, HOURS),
                    Report.NO_TARGET);
            Check.equal(
                    "Single rows",
                    deployment.coordinator().number("SELECT count(*) FROM api_calls WHERE id < 0"),
                    2 * SINGLE_ROWS);
        }
    }

    private static Timing singleRows(BenchDeployment deployment, Connection session, int hour) throws Exception {
        return deployment
                .stopwatch()
                .median(0, SINGLE_ROWS, row -> Answer.rows(session, insertAt("'" + Data.hour(hour) + "'")));
    }

    /** One row that no generated row is mistaken for: its id is negative. */
    static String insertAt(String time) {
        return "INSERT INTO api_calls VALUES (" + time
                + ", -1, 7, 'eu-west', 'GET', '/v1/users/1', 200, 1.5, 512, 0.000125)";
    }
}
