package io.shardline.ingest;

import io.shardline.catalog.TimeRange;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Ranges of time that do not overlap. */
final class TimeRangeSet {
    private final NavigableMap<Instant, TimeRange> byStart = new TreeMap<>();

    TimeRangeSet(Collection<TimeRange> ranges) {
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
        return TimeRange.joined(byStart.values());
    }
}
