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
    private static final int HOURS = 3;

    @Override
    public String name() {
        return "relocate";
    }

    @Override
    public void run(Lab lab, Report report) throws Exception {
        for (Data data : lab.data()) {
            try (BenchDeployment deployment = lab.deploy(data, Setup.TWO_SHARDS)) {
                deployment.load(HOURS);
                deployment.job("archive", 0, HOURS);
                deployment.checkArchived(0, HOURS);
                Timing restore =
                        deployment.stopwatch().median(0, HOURS, hour -> relocate(deployment, "restore", hour, "s1"));
                checkOn(deployment, "s1");
                Timing move = deployment.stopwatch().median(0, HOURS, hour -> relocate(deployment, "move", hour, "s2"));
                checkOn(deployment, "s2");
                data.checkRows(deployment.coordinator(), 0, HOURS);
                Timing bare = BareCopy.median(lab, data, HOURS);
                report.rates("Restore, " + data.table(), data.perHour(), restore, BareCopy.NAME, bare, 0.7);
                report.rates("Move, " + data.table(), data.perHour(), move, BareCopy.NAME, bare, 0.7);
            }
        }
    }

    private static void relocate(BenchDeployment deployment, String job, int hour, String shard) {
        deployment.job(job, Map.of("from", Data.hour(hour), "to", Data.hour(hour + 1), "shard", shard));
    }

    private static void checkOn(BenchDeployment deployment, String shard) {
        Check.equal(
                "Hours on " + shard,
                IntStream.range(0, HOURS)
                        .mapToObj(deployment::shardOf)
                        .filter(shard::equals)
                        .count(),
                HOURS);
    }
}
