package io.shardline.scheduler.cli;

import io.shardline.scheduler.ShardlineService;
import io.shardline.scheduler.config.BootLogging;
import io.shardline.scheduler.config.Config;
import io.shardline.scheduler.handover.Handover;
import java.nio.file.Path;
import java.time.Clock;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "serve",
        description = "Run a node: the schedule, the gateway to the archive, the API and the dashboard.")
final class ServeCommand extends ConfiguredCommand {
    @Option(
            names = "--run-folder",
            paramLabel = "FOLDER",
            description =
                    "Where to write node.pid once the node is up. A second node with the same folder takes over the ports of the first.")
    @Nullable
    Path runFolder;

    @Override
    int run(Config config) throws InterruptedException {
        BootLogging.start(config);
        try (UntilExit<ShardlineService> service = new UntilExit<>(
                ShardlineService.start(config, Clock.systemUTC(), Handover.in(runFolder)), ShardlineService::close)) {
            service.awaitSignal();
        }
        return 0;
    }
}
