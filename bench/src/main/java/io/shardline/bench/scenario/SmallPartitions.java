package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Dataset;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;
import java.util.Map;
import java.util.Optional;

/** Months of small hours, where the fixed cost of each step is all that counts. */
public final class SmallPartitions implements Scenario {

    @Override
    public String name() {
        return "small";
    }

    private record Result(Timing timing, long files) {}

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Data data = lab.data(Dataset.API_CALLS, lab.size().partitions(4_000), 700);
        String name = "Archive " + data.hours() + " hours of 700 rows";
        Result ours = archive(lab.deploy(data, Setup.TWO_SHARDS), data);
        Optional<BenchDeployment> release = lab.deployRelease(data, Setup.TWO_SHARDS);
        if (release.isEmpty()) {
            report.figure(name, ours.timing().rate(data.rows()));
            report.figure(name + ", files", ours.files());
            return;
        }
        Result theirs = archive(release.get(), data);
        report.rates(name, data.rows(), ours.timing(), "the release", theirs.timing(), 3);
        report.ratio(
                name + ", files",
                ours.files(),
                "the release: " + theirs.files(),
                (double) theirs.files() / ours.files(),
                10);
    }

    /** The job has no range, so it also collapses the months and merges their files. */
    private static Result archive(BenchDeployment opened, Data data) throws Exception {
        try (BenchDeployment deployment = opened) {
            deployment.load(data.hours());
            Timing timing = deployment.stopwatch().once(() -> deployment.job("archive", Map.of()));
            deployment.checkArchived(0, data.hours());
            data.checkRows(deployment.coordinator(), 0, data.hours());
            return new Result(
                    timing,
                    deployment
                            .coordinator()
                            .number("SELECT count(*) FROM shardline.segment WHERE shard IS NULL AND due_at IS NULL"));
        }
    }
}
