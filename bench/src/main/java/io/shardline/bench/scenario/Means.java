package io.shardline.bench.scenario;

import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Report;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Collects ratios under headings, to report the geometric mean of each. */
final class Means {
    private record Heading(String text, double target) {}

    private final Map<Heading, List<Double>> ratios = new LinkedHashMap<>();

    void add(Dataset dataset, String heading, double target, double ratio) {
        String text = dataset.tuned() ? heading : heading + ", " + dataset.table();
        ratios.computeIfAbsent(new Heading(text, target), key -> new ArrayList<>())
                .add(ratio);
    }

    void addTo(Report report) {
        ratios.forEach((heading, values) -> report.ratio(
                "**" + heading.text() + "**",
                "geometric mean of " + values.size(),
                "",
                Math.exp(values.stream().mapToDouble(Math::log).average().orElseThrow()),
                heading.target()));
    }

    static boolean isAggregate(String sql) {
        return sql.contains("GROUP BY") || sql.contains("count(");
    }
}
