package io.shardline.scheduler.cli;

import io.shardline.scheduler.config.Config;
import io.shardline.support.ShardlineException.Kind;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "claim",
        description = "Say whether a restored, copied or promoted coordinator is the real one or a clone.")
final class ClaimCommand extends ConfiguredCommand {
    @Option(names = "--original", description = "It is production now, and takes over the shards and the store.")
    boolean original;

    @Option(names = "--clone", description = "It is a copy: cut it off from the shards and the archive.")
    boolean copy;

    @Override
    int run(Config config) {
        if (original == copy) {
            throw Kind.BAD_INPUT.error("claim needs one of --original and --clone", "See: shardline claim --help");
        }
        return withNode(config, node -> {
            node.claim(original);
            out().println(config.settings().coordinator()
                    + (original
                            ? " now owns the shards and the store"
                            : " is cut off from the shards and the archive"));
            return 0;
        });
    }
}
