package io.shardline.scheduler.web;

import io.shardline.catalog.TimeRange;
import io.shardline.catalog.TimelineSpan;
import io.shardline.catalog.sql.Database;
import java.util.List;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** {@code GET /actuator/timeline}: a table's partitions, merged to what a screen can show. */
@RestController
class TimelineEndpoint {
    private static final int SLOTS = 600;

    private final Database coordinator;

    TimelineEndpoint(Database coordinator) {
        this.coordinator = coordinator;
    }

    @GetMapping("/actuator/timeline")
    public List<TimelineSpan> timeline(@RequestParam String table, @RequestParam String from, @RequestParam String to) {
        TimeRange window = Parameters.range(from, to);
        return window.isEmpty() ? List.of() : coordinator.get(sql -> TimelineSpan.within(sql, table, window, SLOTS));
    }
}
