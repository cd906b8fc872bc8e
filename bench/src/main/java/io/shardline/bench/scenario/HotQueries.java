package io.shardline.bench.scenario;

import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.History;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Timing;
import java.util.Map;

/** The queries while all rows are on the shards: through the root, and through {@code shardline.query}. */
public final class HotQueries implements Scenario {

    @Override
    public String name() {
        return "hot";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Means means = new Means();
        for (History history : lab.histories()) {
            Dataset dataset = history.data().dataset();
            for (Map.Entry<String, String> query : dataset.queries().entrySet()) {
                Timing root = history.deployment().query(query.getValue());
                history.hotQueries().put(query.getKey(), root);
                double ratio = report.times(
                        "Hot, shardline.query: " + query.getKey(),
                        history.deployment().parallelQuery(query.getValue()),
                        "root",
                        root,
                        Report.NO_TARGET);
                if (Means.isAggregate(query.getValue())) {
                    means.add(dataset, "Hot aggregates, shardline.query against the root", 5, ratio);
                }
            }
        }
        means.addTo(report);
    }
}
