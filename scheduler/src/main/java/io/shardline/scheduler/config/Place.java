package io.shardline.scheduler.config;

import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.nio.file.Path;
import org.springframework.boot.origin.Origin;

/** A line of one of the user's files. */
public record Place(Path file, int line) implements Origin {
    public ShardlineException error(String cause, String remedy) {
        return Kind.BAD_INPUT.error(this + ": " + cause, remedy);
    }

    @Override
    public String toString() {
        return file + ":" + line;
    }
}
