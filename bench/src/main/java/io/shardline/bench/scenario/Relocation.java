package io.shardline.bench.scenario;

import io.shardline.bench.lab.BenchDeployment;
import io.shardline.bench.lab.Check;
import io.shardline.bench.lab.Data;
import io.shardline.bench.lab.Lab;
import io.shardline.bench.lab.Report;
import io.shardline.bench.lab.Setup;
import io.shardline.bench.lab.Timing;
import java.util.Map;
import java.util.stream.IntStream;

/** Restores and moves whole hours. */
public final class Relocation implements Scenario {

    @Override
    public String name() {
        return "relocate";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        int warm = lab.size().warmHours();
        int hours = lab.size().loadedHours();
        for (Data data : lab.data()) {
            try (BenchDeployment deployment = lab.deploy(data, Setup.TWO_SHARDS)) {
                deployment.load(hours);
                deployment.job("archive", 0, hours);
                deployment.checkArchived(0, hours);
                Timing restore = deployment
                        .stopwatch()
                        .median(0, warm, hours, hour -> relocate(deployment, "restore", hour, "s1"));
                checkOn(deployment, hours, "s1");
                Timing move =
                        deployment.stopwatch().median(0, warm, hours, hour -> relocate(deployment, "move", hour, "s2"));
                checkOn(deployment, hours, "s2");
                data.checkRows(deployment.coordinator(), 0, hours);
                Timing bare = BareCopy.median(lab, data);
                report.rates("Restore, " + data.table(), data.perHour(), restore, BareCopy.NAME, bare, 0.7);
                report.rates("Move, " + data.table(), data.perHour(), move, BareCopy.NAME, bare, 0.7);
            }
        }
    }

    private static void relocate(BenchDeployment deployment, String job, int hour, String shard) {
        deployment.job(job, Map.of("from", Data.hour(hour), "to", Data.hour(hour + 1), "shard", shard));
    }

    private static void checkOn(BenchDeployment deployment, int hours, String shard) {
        Check.equal(
                "Hours on " + shard,
                IntStream.range(0, hours)
                        .mapToObj(deployment::shardOf)
                        .filter(shard::equals)
                        .count(),
                hours);
    }
}
