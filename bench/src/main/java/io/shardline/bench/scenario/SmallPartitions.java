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

    /** The merge is the work that a job without a range does afterwards. */
    private record Result(Timing archive, long files, Timing merge, long mergedFiles) {}

    @Override
    public void run(Lab lab, Report report) throws Exception {
        Data data = lab.data(Dataset.API_CALLS, lab.size().partitions(4_000), 700);
        String name = "Archive " + data.hours() + " hours of 700 rows";
        Result ours = archive(lab.deploy(data, Setup.TWO_SHARDS), data);
        report.figure(
                "Merge their " + ours.files() + " files into " + ours.mergedFiles(),
                ours.merge().rate(data.rows()));
        Optional<BenchDeployment> release = lab.deployRelease(data, Setup.TWO_SHARDS);
        if (release.isEmpty()) {
            report.figure(name, ours.archive().rate(data.rows()));
            return;
        }
        Result theirs = archive(release.get(), data);
        report.rates(name, data.rows(), ours.archive(), "the release", theirs.archive(), 3);
        report.ratio(
                name + ", files",
                ours.files(),
                "the release: " + theirs.files(),
                (double) theirs.files() / ours.files(),
                10);
    }

    private static Result archive(BenchDeployment opened, Data data) throws Exception {
        try (BenchDeployment deployment = opened) {
            deployment.load(data.hours());
            Timing archive = deployment.stopwatch().once(() -> deployment.job("archive", 0, data.hours()));
            long files = files(deployment);
            Timing merge = deployment.stopwatch().once(() -> deployment.job("archive", Map.of()));
            deployment.checkArchived(0, data.hours());
            data.checkRows(deployment.coordinator(), 0, data.hours());
            return new Result(archive, files, merge, files(deployment));
        }
    }

    private static long files(BenchDeployment deployment) {
        return deployment
                .coordinator()
                .number("SELECT count(*) FROM shardline.segment WHERE shard IS NULL AND due_at IS NULL");
    }
}
