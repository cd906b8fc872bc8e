package io.shardline.bench.scenario;

import static java.util.stream.Collectors.joining;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;
import java.util.List;
import java.util.stream.IntStream;

/** One backlog on one, two and three nodes, which here share the cores of one machine. */
public final class ManyNodes implements Scenario {
    private static final String STEPS = "SELECT steps_done FROM shardline.node ORDER BY name";

    @Override
    public String name() {
        return "nodes";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Data data = lab.data(
                Dataset.API_CALLS, lab.size().partitions(7 * 24), lab.size().rows(5_000));
        for (int nodes = 1; nodes <= 3; nodes++) {
            try (BenchDeployment deployment = lab.deploy(data, Setup.TWO_SHARDS.withNodes(nodes))) {
                deployment.load(data.hours());
                List<String> before = deployment.coordinator().rows(STEPS);
                Timing timing = deployment.stopwatch().once(() -> deployment.job("archive", 0, data.hours()));
                deployment.checkArchived(0, data.hours());
                data.checkRows(deployment.coordinator(), 0, data.hours());
                List<String> after = deployment.coordinator().rows(STEPS);
                String shares = IntStream.range(0, nodes)
                        .mapToObj(node ->
                                String.valueOf(Long.parseLong(after.get(node)) - Long.parseLong(before.get(node))))
                        .collect(joining(" / "));
                report.figure(
                        "Backlog of %d hours of %d rows, nodes: %d".formatted(data.hours(), data.perHour(), nodes),
                        timing + "; steps by node: " + shares);
            }
        }
    }
}
