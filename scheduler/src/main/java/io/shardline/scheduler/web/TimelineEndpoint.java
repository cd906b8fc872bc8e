package io.shardline.scheduler.web;

import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.monitor.TimelineSpan;
import java.util.List;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.stereotype.Component;

/** {@code GET /actuator/timeline}: a table's partitions, merged to what a screen can show. */
@Component
@Endpoint(id = "timeline")
public class TimelineEndpoint {
    private static final int SLOTS = 600;

    private final LifecycleNode line;

    TimelineEndpoint(LifecycleNode line) {
        this.line = line;
    }

    @ReadOperation
    public List<TimelineSpan> timeline(String table, String from, String to) {
        TimeRange window = Parameters.range(from, to);
        return window.isEmpty()
                ? List.of()
                : line.site().coordinator().get(sql -> TimelineSpan.within(sql, table, window, SLOTS));
    }
}
