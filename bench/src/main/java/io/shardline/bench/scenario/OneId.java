package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;

/** Looks for one id, with no condition on time, in a month of hourly files. */
public final class OneId implements Scenario {

    @Override
    public String name() {
        return "id";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Data data = lab.data(
                Dataset.API_CALLS, lab.size().partitions(30 * 24), lab.size().rows(2_500));
        try (BenchDeployment deployment = lab.deploy(data, Setup.NO_SHARDS)) {
            deployment.load(data.hours());
            deployment.job("archive", 0, data.hours());
            deployment.checkArchived(0, data.hours());
            String sql = "SELECT * FROM api_calls WHERE id = " + data.rows() * 2 / 3;
            String path = "One id in %d archived hours of %d rows".formatted(data.hours(), data.perHour());
            report.under(path + ", through the root", deployment.query(sql), 0.1);
            report.under(path + ", shardline.query", deployment.parallelQuery(sql), 0.1);
        }
    }
}
