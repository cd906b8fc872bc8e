package io.shardline.bench.scenario;

import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Stopwatch;
import io.shardline.bench.lab.Years;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.util.List;

/** What three years of hours cost an idle pass and a query on the present. */
public final class LongHistory implements Scenario {
    private static final int TABLES = 20;

    @Override
    public String name() {
        return "history";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        int days = lab.size().partitions(3 * 365);
        try (TestDatabase database = lab.server(0).createDatabase();
                Years years = new Years(database, lab.newFolder(), TABLES, days);
                Connection session = database.connect()) {
            years.analyze();
            Stopwatch stopwatch = new Stopwatch(List.of(ProcessHandle.current()), lab.serverProcesses());
            report.under(
                    "Idle precreate, archive and retain over " + TABLES + " tables of " + days * 24 + " hours",
                    stopwatch.median(0, 8, turn -> Check.equal("idle steps", years.pass(), 0)),
                    1);
            report.figure(
                    "Plan and run a now() query over " + days + " days",
                    stopwatch.query(session, Years.RECENT, rows -> Check.sameRows(Years.RECENT, rows, List.of("0"))));
            report.figure("Locks that it takes", years.locksOfRecent());
        }
    }
}
