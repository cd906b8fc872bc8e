package io.shardline.scheduler.cli;

import io.shardline.scheduler.ShardlineService;
import io.shardline.scheduler.config.BootLogging;
import io.shardline.scheduler.config.Config;
import java.time.Clock;
import picocli.CommandLine.Command;

@Command(
        name = "serve",
        description = "Run a node: the schedule, the gateway to the archive, the API and the dashboard.")
final class ServeCommand extends ConfiguredCommand {
    @Override
    int run(Config config) throws InterruptedException {
        BootLogging.start(config);
        try (UntilExit<ShardlineService> service =
                new UntilExit<>(ShardlineService.start(config, Clock.systemUTC()), ShardlineService::close)) {
            service.awaitSignal();
        }
        return 0;
    }
}
