package io.shardline.lifecycle.ingest;

import io.shardline.catalog.TimeRange;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Ranges of time that do not overlap. */
final class Ranges {
    private final NavigableMap<Instant, TimeRange> byStart = new TreeMap<>();

    Ranges(Collection<TimeRange> ranges) {
        ranges.forEach(this::add);
    }

    void add(TimeRange range) {
        byStart.put(range.start(), range);
    }

    boolean contains(Instant time) {
        Map.Entry<Instant, TimeRange> before = byStart.floorEntry(time);
        return before != null && before.getValue().contains(time);
    }

    int size() {
        return byStart.size();
    }

    /** In order, with neighbours joined. */
    List<TimeRange> joined() {
        List<TimeRange> joined = new ArrayList<>();
        for (TimeRange range : byStart.values()) {
            boolean adjacent =
                    !joined.isEmpty() && joined.get(joined.size() - 1).end().equals(range.start());
            joined.add(adjacent ? joined.remove(joined.size() - 1).span(range) : range);
        }
        return joined;
    }
}
