package io.shardline.lifecycle.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * This process.
 *
 * @param name for people; a random suffix makes it unique
 * @param near shards whose partitions this node takes first
 * @param lease how long a silent node keeps its work; 15 s by default
 * @param connections the size of the pool on the coordinator; 16 by default
 * @param file the configuration file, if the settings came from one
 */
public record NodeSettings(
        String name,
        List<String> near,
        Duration lease,
        int connections,
        @Nullable Path file) {
    public NodeSettings(String name, List<String> near, Duration lease, int connections) {
        this(name, near, lease, connections, null);
    }
}
