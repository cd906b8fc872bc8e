package io.shardline.scheduler.web;

import io.shardline.catalog.PartitionReports;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** {@code GET /actuator/partitions}: the view {@code shardline.partitions}, a page at a time. */
@RestController
class PartitionsEndpoint {
    private static final int PAGE = 5000;

    /** {@code nextOffset} is null on the last page. */
    public record Page(
            List<PartitionReports.Entry> partitions,
            @Nullable Long nextOffset) {}

    private final Database coordinator;

    PartitionsEndpoint(Database coordinator) {
        this.coordinator = coordinator;
    }

    @GetMapping("/actuator/partitions")
    public Page partitions(
            @RequestParam(required = false) @Nullable String table,
            @RequestParam(required = false) @Nullable String state,
            @RequestParam(required = false) @Nullable String from,
            @RequestParam(required = false) @Nullable String to,
            @RequestParam(required = false) @Nullable Long offset) {
        TimeRange range = Parameters.range(from, to);
        long skipped = offset == null ? 0 : Math.max(0, offset);
        List<PartitionReports.Entry> rows = coordinator.get(sql -> PartitionReports.page(
                sql, table == null ? null : Parameters.table(sql, table), state, range, skipped, PAGE + 1));
        return rows.size() > PAGE ? new Page(rows.subList(0, PAGE), skipped + PAGE) : new Page(rows, null);
    }
}
