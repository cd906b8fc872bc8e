package io.shardline.scheduler.cli;

import io.shardline.scheduler.demo.Demo;
import io.shardline.support.ShardlineException.Kind;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "demo",
        description = "Start a coordinator and two shards, load nine days of events, and archive under traffic.")
final class DemoCommand implements Callable<Integer> {
    @Option(names = "--exit", description = "End after the check, with its verdict as the exit code.")
    boolean exit;

    @Option(
            names = "--rows-per-hour",
            paramLabel = "N",
            description = "How many events to load for each hour. Default: 500.")
    int rowsPerHour = 500;

    @Spec
    CommandSpec spec = CommandSpec.create();

    @Override
    public Integer call() throws Exception {
        if (rowsPerHour < 1) {
            throw Kind.BAD_INPUT.error("--rows-per-hour cannot be " + rowsPerHour, "Give at least 1");
        }
        try (UntilExit<Demo> demo = new UntilExit<>(new Demo(spec.commandLine().getOut()), Demo::close)) {
            boolean passed = demo.get().run(rowsPerHour, !exit);
            if (!exit) {
                demo.awaitSignal();
            }
            return passed ? 0 : 1;
        }
    }
}
