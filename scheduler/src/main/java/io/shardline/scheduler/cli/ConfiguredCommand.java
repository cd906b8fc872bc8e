package io.shardline.scheduler.cli;

import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.config.Config;
import io.shardline.support.FaultPoints;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Clock;
import java.util.concurrent.Callable;
import java.util.function.ToIntFunction;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** A command that works from a configuration file. */
abstract class ConfiguredCommand implements Callable<Integer> {
    @Option(
            names = {"-c", "--config"},
            paramLabel = "FILE",
            description = "The configuration. Default: $SHARDLINE_CONFIG, or shardline.yaml.")
    Path file = Path.of(System.getenv().getOrDefault("SHARDLINE_CONFIG", "shardline.yaml"));

    @Spec
    CommandSpec spec = CommandSpec.create();

    /** Returns the exit code. */
    abstract int run(Config config) throws Exception;

    @Override
    public final Integer call() throws Exception {
        return run(Config.read(file));
    }

    final PrintWriter out() {
        return spec.commandLine().getOut();
    }

    final PrintWriter err() {
        return spec.commandLine().getErr();
    }

    /** Joins the cluster for as long as the work takes. Ctrl-C hands the node's leases back. */
    final int withNode(Config config, ToIntFunction<LifecycleNode> work) {
        return with(LifecycleNode.open(config.settings(), Clock.systemUTC(), FaultPoints.NONE), work);
    }

    /** As {@link #withNode}, but refuses an older catalog and does not upgrade it. */
    final int withNodeForDryRun(Config config, ToIntFunction<LifecycleNode> work) {
        return with(LifecycleNode.openWithoutMigrating(config.settings(), Clock.systemUTC(), FaultPoints.NONE), work);
    }

    private int with(LifecycleNode opened, ToIntFunction<LifecycleNode> work) {
        try (UntilExit<LifecycleNode> node = new UntilExit<>(opened, LifecycleNode::close)) {
            opened.settingsDifferences().forEach(difference -> err().println("shardline: " + difference));
            return work.applyAsInt(node.get());
        }
    }
}
