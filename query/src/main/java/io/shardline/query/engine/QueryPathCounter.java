package io.shardline.query.engine;

import static java.util.stream.Collectors.toMap;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts and logs the path of each query. A logged detail may name a construct, but never a value. */
public final class QueryPathCounter {
    private static final Logger LOG = LoggerFactory.getLogger(QueryPathCounter.class);

    private final Map<QueryPath, LongAdder> counts = new ConcurrentHashMap<>();

    public void note(QueryPath path, String detail) {
        counts.computeIfAbsent(path, key -> new LongAdder()).increment();
        LOG.debug("{} path: {}", path.path(), detail);
    }

    public Map<QueryPath, Long> counts() {
        return counts.entrySet().stream()
                .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().sum()));
    }
}
