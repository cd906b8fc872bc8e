package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;

/** A week of small hours, where the fixed cost of each step is all that counts. */
public final class SmallPartitions implements Scenario {

    @Override
    public String name() {
        return "small";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Data data = lab.data(Dataset.API_CALLS, lab.size().partitions(7 * 24), 1_000);
        try (BenchDeployment deployment = lab.deploy(data, Setup.TWO_SHARDS)) {
            deployment.load(data.hours());
            Timing timing = deployment.stopwatch().once(() -> deployment.job("archive", 0, data.hours()));
            deployment.checkArchived(0, data.hours());
            data.checkRows(deployment.coordinator(), 0, data.hours());
            report.under("Archive " + data.hours() + " hours of 1,000 rows", timing, 10);
        }
    }
}
