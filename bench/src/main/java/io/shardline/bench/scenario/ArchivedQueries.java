package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.History;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Peer;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Timing;
import io.shardline.bench.peer.Timescale;
import java.util.Map;

/** The queries on archived rows, beside the peers and, if the scenario {@code hot} ran, the same rows hot. */
public final class ArchivedQueries implements Scenario {

    @Override
    public String name() {
        return "queries";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Means means = new Means();
        for (History history : lab.histories()) {
            history.finishArchiving();
            for (Map.Entry<String, String> query :
                    history.data().dataset().queries().entrySet()) {
                Timing root = throughRoot(history, query.getKey(), query.getValue(), report, means);
                Timing parallel = history.deployment().parallelQuery(query.getValue());
                Dataset dataset = history.data().dataset();
                String path = "Archived, shardline.query: " + query.getKey();
                boolean aggregate = Means.isAggregate(query.getValue());
                double ratio = report.times(path, parallel, "root", root, Report.NO_TARGET);
                if (aggregate) {
                    means.add(dataset, "Archived aggregates, shardline.query against the root", 20, ratio);
                }
                double target = dataset.jsonQueries().contains(query.getKey()) ? 5 : 0.5;
                for (Peer peer : lab.peers()) {
                    boolean timescale = peer instanceof Timescale;
                    Timing theirs = peer.query(history.data(), query.getValue());
                    ratio = report.times(path, parallel, peer.name(), theirs, timescale ? target : Report.NO_TARGET);
                    means.add(dataset, "Archived, shardline.query against " + peer.name(), timescale ? 2 : 5, ratio);
                    if (aggregate && timescale) {
                        means.add(dataset, "Archived aggregates, shardline.query against " + peer.name(), 2, ratio);
                    }
                }
            }
        }
        means.addTo(report);

        Data data = lab.histories().get(0).data();
        BenchDeployment deployment = lab.histories().get(0).deployment();
        // postgres_fdw sends this condition, and only PostgreSQL itself can evaluate it.
        String exact = "SELECT count(*) FROM %s AND interval_hash(%s - '2000-01-01Z') %% 1000 = 0"
                .formatted(data.within(0, 2), data.dataset().key());
        if (deployment.coordinator().rows("EXPLAIN VERBOSE " + exact).stream()
                .noneMatch(step -> step.matches(".*Remote SQL.*interval_hash.*"))) {
            throw new IllegalStateException("The condition does not reach the gateway: " + exact);
        }
        report.figure("Exact path, " + data.table(), deployment.query(exact).rate(2 * data.perHour()));
        report.under(
                "Fixed cost of shardline.query",
                deployment.parallelQuery("SELECT count(*) FROM " + data.within(-2, -1)),
                0.010);
    }

    private static Timing throughRoot(History history, String name, String sql, Report report, Means means)
            throws Exception {
        Dataset dataset = history.data().dataset();
        String path = "Archived, through the root: " + name;
        Timing archived = history.deployment().query(sql);
        Timing hot = history.hotQueries().get(name);
        if (hot == null) {
            report.figure(path, archived);
        } else {
            double target = dataset.lookUps().contains(name) ? Report.NO_TARGET : 1;
            means.add(
                    dataset,
                    "Through the root, archived against hot",
                    2,
                    report.times(path, archived, "hot", hot, target));
        }
        return archived;
    }
}
