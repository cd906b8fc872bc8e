package io.shardline.ingest;

import io.shardline.catalog.Segment;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.deadlock.DeadlockDetector;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;

/** The lanes of one request, by shard, each opened when it is first needed. The coordinator's is the root's. */
final class ShardWriters implements AutoCloseable {
    /** The root first: its commit has the most ways to fail, and before it nothing is stored. */
    static final Comparator<String> ORDER = Comparator.comparing((String shard) -> !shard.equals(Segment.LOCAL))
            .thenComparing(Comparator.naturalOrder());

    private final Site site;
    private final IngestOptions options;
    private final String label = DeadlockDetector.newRequestLabel();
    private final Map<String, ShardWriter> open = new TreeMap<>(ORDER);

    ShardWriters(Site site, IngestOptions options) {
        this.site = site;
        this.options = options;
    }

    ShardWriter root() {
        return to(Segment.LOCAL);
    }

    ShardWriter to(String shard) {
        return open.computeIfAbsent(
                shard, name -> new ShardWriter(site.shards().get(name), options, label, name.equals(Segment.LOCAL)));
    }

    Map<String, ShardWriter> all() {
        return open;
    }

    @Override
    public void close() {
        open.values().forEach(ShardWriter::close);
    }
}
