package io.shardline.bench.lab;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The table of results. A ratio is how many times better we are, so above 1 is always good. */
public final class Report {
    /** For a ratio that is only reported. */
    public static final double NO_TARGET = 0;

    private final List<String> lines = new ArrayList<>();

    public void figure(String path, Object ours) {
        add(path, ours, "", "", "", "");
    }

    /** A figure with a target of its own. */
    public void limit(String path, Object ours, String target, boolean met) {
        add(path, ours, "", "", target, verdict(met));
    }

    public void under(String path, Timing ours, double seconds) {
        limit(path, ours, "under " + Timing.seconds(seconds), ours.wall() < seconds);
    }

    public double times(String path, Timing ours, String baseline, Timing theirs, double target) {
        return ratio(path, ours, baseline + ": " + theirs, theirs.wall() / ours.wall(), target);
    }

    /** Two timings for the same number of rows. */
    public double rates(String path, long rows, Timing ours, String baseline, Timing theirs, double target) {
        return ratio(path, ours.rate(rows), baseline + ": " + theirs.rate(rows), theirs.wall() / ours.wall(), target);
    }

    public double ratio(String path, Object ours, String baseline, double ratio, double target) {
        boolean aimed = target > NO_TARGET;
        add(path, ours, baseline, factor(ratio), aimed ? factor(target) : "", aimed ? verdict(ratio >= target) : "");
        return ratio;
    }

    public static String megabytes(double bytes) {
        return String.format(Locale.ROOT, "%,.1f MB", bytes / 1e6);
    }

    public String markdown() {
        return "| Path | Shardline | Baseline | Ratio | Target | Met |\n|---|---|---|--:|--:|---|\n"
                + String.join("", lines);
    }

    private void add(Object... cells) {
        String line = Stream.of(cells)
                .map(cell -> cell.toString().replace("|", "\\|").replace('\n', ' '))
                .collect(joining(" | ", "| ", " |\n"));
        System.err.print(line);
        lines.add(line);
    }

    private static String factor(double ratio) {
        return String.format(Locale.ROOT, "%.2fx", ratio);
    }

    private static String verdict(boolean met) {
        return met ? "yes" : "**no**";
    }
}
