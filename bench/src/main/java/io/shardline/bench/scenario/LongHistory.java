package io.shardline.bench.scenario;

import static java.util.Objects.requireNonNull;

import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.FilledYears;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Peer;
import io.shardline.bench.lab.QueryLocks;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Size;
import io.shardline.bench.lab.Stopwatch;
import io.shardline.bench.lab.Timing;
import io.shardline.bench.lab.Years;
import io.shardline.bench.peer.Timescale;
import io.shardline.testkit.Answer;
import io.shardline.testkit.EmbeddedServer;
import io.shardline.testkit.ServerOptions;
import io.shardline.testkit.TestDatabase;
import java.sql.Connection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What three years of hours cost an idle pass, and queries that the planner cannot prune. */
public final class LongHistory implements Scenario {
    private static final int TABLES = 20;
    private static final int SESSIONS = 20;
    private static final int MOST_LOCKS = 150;
    private static final String ONE_ID = "One id";

    /** PostgreSQL's own defaults, in place of those of the tests. */
    private static final ServerOptions SERVER =
            ServerOptions.defaults().fsync(true).set("max_connections", "100").set("jit", "on");

    @Override
    public String name() {
        return "history";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        int days = lab.size().partitions(3 * 365);
        idlePass(lab, report, days);
        String interval = lab.size() == Size.TINY ? "1d" : "1h";
        try (EmbeddedServer server = EmbeddedServer.launch(SERVER);
                TestDatabase ours = server.createDatabase();
                TestDatabase plain = server.createDatabase();
                FilledYears years =
                        new FilledYears(ours, lab.newFolder(), days, lab.size().rows(100), interval)) {
            locks(report, days, new QueryLocks(ours, FilledYears.TABLE));
            queries(lab, report, years, ours, plain);
            ours.execute("CREATE INDEX ON " + FilledYears.TABLE + " (ts)");
            long indexed = new QueryLocks(ours, FilledYears.TABLE).forHistory();
            report.limit(
                    "Locks for history, with an index on the root",
                    indexed,
                    "at most " + MOST_LOCKS,
                    indexed <= MOST_LOCKS);
        }
    }

    private static void idlePass(Lab lab, Report report, int days) throws Exception {
        try (TestDatabase database = lab.server(0).createDatabase();
                Years years = new Years(database, lab.newFolder(), TABLES, days)) {
            Stopwatch stopwatch = new Stopwatch(List.of(ProcessHandle.current()), lab.serverProcesses());
            report.figure("Regroup " + days + " days into months", stopwatch.once(years::pass));
            years.analyze();
            report.under(
                    "Idle precreate, archive and retain over " + TABLES + " tables of " + days * 24 + " hours",
                    stopwatch.median(0, 8, turn -> Check.equal("idle steps", years.pass(), 0)),
                    1);
        }
    }

    private static void locks(Report report, int days, QueryLocks locks) throws Exception {
        long forHistory = locks.forHistory();
        report.figure("Locks of an unpruned query over " + days + " days", locks.ofRecent());
        report.limit("Of those, for history", forHistory, "at most " + MOST_LOCKS, forHistory <= MOST_LOCKS);
        List<String> errors = locks.errorsOf(SESSIONS);
        report.limit(
                SESSIONS + " open transactions on the last hour, and a live insert",
                errors.isEmpty() ? "all succeed" : errors.size() + " fail: " + errors.get(0),
                "all succeed",
                errors.isEmpty());
    }

    private static void queries(Lab lab, Report report, FilledYears years, TestDatabase ours, TestDatabase plain)
            throws Exception {
        Map<String, String> queries = new LinkedHashMap<>();
        queries.put(ONE_ID, "SELECT id, tenant, path FROM calls WHERE id = " + years.rows() / 3);
        queries.put("ORDER BY id DESC LIMIT 50", "SELECT id, tenant, path FROM calls ORDER BY id DESC LIMIT 50");
        // The count would change as the clock moves on.
        queries.put("The last hour, by now()", "SELECT max(id) FROM calls WHERE ts > now() - interval '1 hour'");
        plain.execute(FilledYears.CREATE + "; " + years.insertAll()
                + "; CREATE INDEX ON calls (ts); CREATE UNIQUE INDEX ON calls (id)");
        plain.execute("VACUUM ANALYZE calls");
        Map<String, Timing> timings = time(ours, queries, plain);
        String of = ", %d rows".formatted(years.rows());
        report.under(ONE_ID + of + ", through the root", requireNonNull(timings.get(ONE_ID)), 0.025);
        Map<String, Map<String, Timing>> baselines = new LinkedHashMap<>();
        baselines.put("A plain table", time(plain, queries, plain));
        for (Peer peer : lab.peers()) {
            if (peer instanceof Timescale) {
                baselines.put(peer.name(), timeOnTimescale(peer, years, queries, plain));
            }
        }
        timings.forEach((name, timing) -> baselines.forEach((baseline, theirs) ->
                report.times(name + of, timing, baseline, requireNonNull(theirs.get(name)), Report.NO_TARGET)));
    }

    /** The chunks have the default length of seven days, and all but the last week's are in the columnstore. */
    private static Map<String, Timing> timeOnTimescale(
            Peer peer, FilledYears years, Map<String, String> queries, TestDatabase plain) throws Exception {
        try (Connection session = peer.connect()) {
            Answer.rows(session, FilledYears.CREATE);
            try {
                for (String statement : List.of(
                        "SELECT create_hypertable('calls', by_range('ts'))",
                        "CREATE INDEX ON calls (id)",
                        "ALTER TABLE calls SET (timescaledb.enable_columnstore, timescaledb.orderby = 'ts DESC')",
                        years.insertAll(),
                        "SELECT compress_chunk(chunk) FROM show_chunks('calls', older_than => interval '7 days') chunk",
                        "VACUUM ANALYZE calls")) {
                    Answer.rows(session, statement);
                }
                return time(session, queries, plain);
            } finally {
                Answer.rows(session, "DROP TABLE calls");
            }
        }
    }

    private static Map<String, Timing> time(TestDatabase database, Map<String, String> queries, TestDatabase plain)
            throws Exception {
        try (Connection session = database.connect()) {
            return time(session, queries, plain);
        }
    }

    private static Map<String, Timing> time(Connection session, Map<String, String> queries, TestDatabase plain)
            throws Exception {
        Stopwatch stopwatch = new Stopwatch(List.of(ProcessHandle.current()), List.of());
        Map<String, Timing> timings = new LinkedHashMap<>();
        for (Map.Entry<String, String> query : queries.entrySet()) {
            String sql = query.getValue();
            List<String> expected = plain.rows(sql);
            timings.put(query.getKey(), stopwatch.query(session, sql, rows -> Check.sameRows(sql, rows, expected)));
        }
        return timings;
    }
}
