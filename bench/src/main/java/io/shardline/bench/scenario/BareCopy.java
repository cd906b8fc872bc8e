package io.shardline.bench.scenario;

import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Copy;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Stopwatch;
import io.shardline.bench.lab.Timing;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.util.List;

/** The baseline for loading: COPY of an hour's CSV into a new plain table, with the same index, on a shard's server. */
final class BareCopy {
    static final String NAME = "bare COPY into a shard";

    private BareCopy() {}

    static Timing median(Lab lab, Data data, int hours) throws Exception {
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
                            hours,
                            hour -> Check.equal(
                                    "Copied rows",
                                    Copy.fromFile(session, "h" + hour + "." + data.table(), data.csv(hour)),
                                    data.perHour()));
        }
    }
}
