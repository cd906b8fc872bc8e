package io.shardline.gateway.engine;

import static java.util.stream.Collectors.toMap;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts and logs the route of each query. Details name constructs, never values. */
public final class Routes {
    private static final Logger LOG = LoggerFactory.getLogger(Routes.class);

    private final Map<Route, LongAdder> counts = new ConcurrentHashMap<>();

    public void note(Route route, String detail) {
        counts.computeIfAbsent(route, key -> new LongAdder()).increment();
        LOG.debug("{} path: {}", route.path(), detail);
    }

    public Map<Route, Long> counts() {
        return counts.entrySet().stream()
                .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().sum()));
    }
}
