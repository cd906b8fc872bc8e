package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Copy;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.History;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;
import io.shardline.bench.peer.Timescale;
import java.nio.file.Path;
import java.sql.Connection;

/** The ingest endpoint beside COPY, with one hour in each request, and with small requests. */
public final class IngestRate implements Scenario {
    private static final int SMALL_ROWS = 100;
    private static final int SMALL_REQUESTS = 200;

    @Override
    public String name() {
        return "ingest";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        int warm = lab.size().warmHours();
        int hours = lab.size().loadedHours();
        for (Data data : lab.data()) {
            try (BenchDeployment deployment = lab.deploy(data, Setup.TWO_SHARDS);
                    Connection session = deployment.coordinator().connect()) {
                deployment.job("precreate", 0, hours + 3);
                Timing ours = deployment.stopwatch().median(0, warm, hours, hour -> deployment.ingest(data.csv(hour)));
                Timing root = deployment
                        .stopwatch()
                        .median(
                                hours,
                                hours + 2,
                                hour -> Check.equal(
                                        "Copied rows",
                                        Copy.fromFile(session, data.table(), data.csv(hour)),
                                        data.perHour()));
                data.checkRows(deployment.coordinator(), 0, hours);
                String path = "Ingest, " + data.table();
                report.rates(path, data.perHour(), ours, "COPY through the root", root, 4);
                report.rates(path, data.perHour(), ours, BareCopy.NAME, BareCopy.median(lab, data), 0.9);
                report.figure("Ingest of 100 rows, " + data.table(), smallRequests(lab, data, deployment, hours + 2));
            }
        }
        for (History history : lab.histories()) {
            String path =
                    "Backfill of two shards in two streams, " + history.data().table();
            Timing theirs = history.peerLoads().get(Timescale.NAME);
            if (theirs == null) {
                report.figure(path, history.load().rate(history.data().rows()));
            } else {
                report.rates(path, history.data().rows(), history.load(), Timescale.NAME, theirs, Report.NO_TARGET);
            }
        }
    }

    private static Timing smallRequests(Lab lab, Data data, BenchDeployment deployment, int hour) throws Exception {
        String lastHour = data.within(hour, hour + 1);
        Path csv = lab.newFolder().resolve("small.csv");
        long rows;
        try (Connection twin = data.twin().connect()) {
            rows = Copy.toFile(twin, "SELECT * FROM " + lastHour + " LIMIT " + SMALL_ROWS, csv);
        }
        Timing timing = deployment.stopwatch().median(0, SMALL_REQUESTS, request -> deployment.ingest(csv));
        Check.equal(
                "Ingested rows",
                deployment.coordinator().number("SELECT count(*) FROM " + lastHour),
                rows * SMALL_REQUESTS);
        return timing;
    }
}
