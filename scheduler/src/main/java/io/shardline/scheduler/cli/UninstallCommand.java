package io.shardline.scheduler.cli;

import io.shardline.scheduler.config.Config;
import picocli.CommandLine.Command;

@Command(name = "uninstall", description = "Remove the catalog and all else of ours, once every table has left.")
final class UninstallCommand extends ConfiguredCommand {
    @Override
    int run(Config config) {
        return withNode(config, node -> {
            node.uninstall();
            out().println("Shardline is gone from " + config.settings().coordinator());
            return 0;
        });
    }
}
