package io.shardline.bench.lab;

import io.shardline.testkit.Answer;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Times work, and counts the CPU time of the processes that do it. */
public record Stopwatch(List<ProcessHandle> services, List<ProcessHandle> servers) {
    private static final int MOST_RUNS = 15;
    private static final double SECONDS_PER_QUERY = 3;
    private static final Duration WARM_UP = Duration.ofSeconds(2);

    /** Work that may fail. */
    public interface Work {
        void run() throws Exception;
    }

    public Timing once(Work work) throws Exception {
        double service = cpu(services);
        double server = cpu(servers);
        long start = System.nanoTime();
        work.run();
        double wall = (System.nanoTime() - start) / 1e9;
        return new Timing(wall, cpu(services) - service, servers.isEmpty() ? Double.NaN : cpu(servers) - server);
    }

    /** The median of numbered steps, of which the first only warms up. */
    public Timing median(int from, int to, Streams.Step step) throws Exception {
        return median(from, from + 1, to, step);
    }

    /** The median of numbered steps, of which those before {@code warm} only warm up. */
    public Timing median(int from, int warm, int to, Streams.Step step) throws Exception {
        Streams.run(1, from, warm, step);
        List<Timing> runs = new ArrayList<>();
        for (int number = warm; number < to; number++) {
            int next = number;
            runs.add(once(() -> step.run(next)));
        }
        return Timing.median(runs);
    }

    /** Warms a query up, and then runs it as often as fits. Every answer is checked, outside the timing. */
    public Timing query(Connection session, String sql, Consumer<List<String>> check) throws Exception {
        long warm = System.nanoTime() + WARM_UP.toNanos();
        do {
            check.accept(Answer.rows(session, sql));
        } while (System.nanoTime() < warm);
        List<Timing> runs = new ArrayList<>();
        while (runs.size() < MOST_RUNS
                && runs.stream().mapToDouble(Timing::wall).sum() < SECONDS_PER_QUERY) {
            List<String> rows = new ArrayList<>();
            runs.add(once(() -> rows.addAll(Answer.rows(session, sql))));
            check.accept(rows);
        }
        return Timing.median(runs);
    }

    private static double cpu(List<ProcessHandle> processes) {
        return processes.stream().mapToDouble(Processes::cpuSeconds).sum();
    }
}
