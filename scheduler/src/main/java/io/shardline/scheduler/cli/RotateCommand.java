package io.shardline.scheduler.cli;

import io.shardline.scheduler.config.Config;
import picocli.CommandLine.Command;

@Command(name = "rotate", description = "Give the coordinator a new password for the gateway, without failing a query.")
final class RotateCommand extends ConfiguredCommand {
    @Override
    int run(Config config) {
        return withNode(config, node -> {
            node.rotateGatewayPassword();
            out().println("The gateway has a new password. The previous one works for ten more minutes.");
            return 0;
        });
    }
}
