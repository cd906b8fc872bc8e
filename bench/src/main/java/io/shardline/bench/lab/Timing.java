package io.shardline.bench.lab;

import java.util.List;
import java.util.Locale;

/** Seconds of wall time, and of CPU time in the service and in the database servers; NaN where it cannot be read. */
public record Timing(double wall, double serviceCpu, double serverCpu) {
    /** The median wall time with the mean CPU time, which is counted in ticks too coarse for one short run. */
    static Timing median(List<Timing> runs) {
        double[] walls = runs.stream().mapToDouble(Timing::wall).sorted().toArray();
        return new Timing(
                (walls[walls.length / 2] + walls[(walls.length - 1) / 2]) / 2,
                runs.stream().mapToDouble(Timing::serviceCpu).average().orElseThrow(),
                runs.stream().mapToDouble(Timing::serverCpu).average().orElseThrow());
    }

    public String rate(long rows) {
        return String.format(Locale.ROOT, "%,.0f k rows/s, %s", rows / wall / 1000, this);
    }

    public static String seconds(double seconds) {
        return seconds >= 1
                ? String.format(Locale.ROOT, "%.2f s", seconds)
                : String.format(Locale.ROOT, seconds < 0.1 ? "%.1f ms" : "%.0f ms", seconds * 1000);
    }

    @Override
    public String toString() {
        return Double.isNaN(serviceCpu + serverCpu)
                ? seconds(wall)
                : String.format(Locale.ROOT, "%s (CPU %.2f + %.2f s)", seconds(wall), serviceCpu, serverCpu);
    }
}
