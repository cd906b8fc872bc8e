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
            try (BenchDeployment line = lab.deploy(data, Setup.TWO_SHARDS)) {
                line.load(HOURS);
                line.job("archive", 0, HOURS);
                line.checkArchived(0, HOURS);
                Timing restore = line.stopwatch().median(0, HOURS, hour -> relocate(line, "restore", hour, "s1"));
                checkOn(line, "s1");
                Timing move = line.stopwatch().median(0, HOURS, hour -> relocate(line, "move", hour, "s2"));
                checkOn(line, "s2");
                data.checkRows(line.coordinator(), 0, HOURS);
                Timing bare = BareCopy.median(lab, data, HOURS);
                report.rates("Restore, " + data.table(), data.perHour(), restore, BareCopy.NAME, bare, 0.7);
                report.rates("Move, " + data.table(), data.perHour(), move, BareCopy.NAME, bare, 0.7);
            }
        }
    }

    private static void relocate(BenchDeployment line, String job, int hour, String shard) {
        line.job(job, Map.of("from", Data.hour(hour), "to", Data.hour(hour + 1), "shard", shard));
    }

    private static void checkOn(BenchDeployment line, String shard) {
        Check.equal(
                "Hours on " + shard,
                IntStream.range(0, HOURS)
                        .mapToObj(line::shardOf)
                        .filter(shard::equals)
                        .count(),
                HOURS);
    }
}
