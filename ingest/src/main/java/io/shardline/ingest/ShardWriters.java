package io.shardline.ingest;

import io.shardline.catalog.Segment;
import io.shardline.lifecycle.deadlock.DeadlockDetector;
import io.shardline.table.shard.Shards;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;

/** The writers of one request, by shard, each opened when it is first needed. The coordinator's writes to the root. */
final class ShardWriters implements AutoCloseable {
    /** The root commits first, because its commit has the most ways to fail, and until then nothing is stored. */
    static final Comparator<String> ORDER = Comparator.comparing((String shard) -> !shard.equals(Segment.LOCAL))
            .thenComparing(Comparator.naturalOrder());

    private final Shards shards;
    private final IngestOptions options;
    private final String label = DeadlockDetector.newRequestLabel();
    private final Map<String, ShardWriter> open = new TreeMap<>(ORDER);

    ShardWriters(Shards shards, IngestOptions options) {
        this.shards = shards;
        this.options = options;
    }

    ShardWriter root() {
        return to(Segment.LOCAL);
    }

    ShardWriter to(String shard) {
        return open.computeIfAbsent(
                shard, name -> new ShardWriter(shards.get(name), options, label, name.equals(Segment.LOCAL)));
    }

    Map<String, ShardWriter> all() {
        return open;
    }

    @Override
    public void close() {
        open.values().forEach(ShardWriter::close);
    }
}
