package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Copy;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Stopwatch;
import io.shardline.bench.lab.Streams;
import io.shardline.bench.lab.Timing;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.util.List;
import java.util.stream.IntStream;

/** What PostgreSQL alone takes to send or store the rows. */
final class BareCopy {
    static final String NAME = "bare COPY into a shard";

    private BareCopy() {}

    /** The baseline for archiving: a binary COPY of an hour's table to nowhere. The hours must still be hot. */
    static Streams.Step out(BenchDeployment deployment, Data data) {
        List<String> shards =
                IntStream.range(0, data.hours()).mapToObj(deployment::shardOf).toList();
        List<String> tables =
                IntStream.range(0, data.hours()).mapToObj(deployment::tableOf).toList();
        return hour -> {
            try (Connection session = deployment.shard(shards.get(hour)).connect()) {
                Check.equal("Copied rows", Copy.toNowhere(session, tables.get(hour)), data.perHour());
            }
        };
    }

    /** The baseline for loading: COPY of an hour's CSV into a new plain table, with the same index, on a shard's server. */
    static Timing median(Lab lab, Data data) throws Exception {
        int hours = lab.size().loadedHours();
        try (TestDatabase database = lab.server(1).createDatabase();
                Connection session = database.connect()) {
            for (int hour = 0; hour < hours; hour++) {
                database.execute("CREATE SCHEMA h%d; SET search_path = h%1$d; %s; %s"
                        .formatted(
                                hour,
                                data.dataset().plainTable(),
                                data.dataset().index()));
            }
            return new Stopwatch(List.of(), lab.serverProcesses())
                    .median(
                            0,
                            lab.size().warmHours(),
                            hours,
                            hour -> Check.equal(
                                    "Copied rows",
                                    Copy.fromFile(session, "h" + hour + "." + data.table(), data.csv(hour)),
                                    data.perHour()));
        }
    }
}
