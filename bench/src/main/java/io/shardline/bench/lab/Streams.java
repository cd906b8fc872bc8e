package io.shardline.bench.lab;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** Runs numbered pieces of work side by side. */
public final class Streams {
    private Streams() {}

    /** A piece of work, such as one hour's. */
    public interface Step {
        void run(int number) throws Exception;
    }

    public static void two(int from, int to, Step step) throws Exception {
        run(2, from, to, step);
    }

    public static void run(int streams, int from, int to, Step step) throws Exception {
        List<Callable<Boolean>> steps = IntStream.range(from, to)
                .<Callable<Boolean>>mapToObj(number -> () -> {
                    step.run(number);
                    return true;
                })
                .toList();
        ExecutorService threads = Executors.newFixedThreadPool(streams);
        try {
            for (Future<Boolean> result : threads.invokeAll(steps)) {
                result.get();
            }
        } finally {
            threads.shutdownNow();
        }
    }
}
