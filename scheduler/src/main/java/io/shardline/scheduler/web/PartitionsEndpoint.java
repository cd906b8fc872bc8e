package io.shardline.scheduler.web;

import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.node.LifecycleNode;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.stereotype.Component;

/** {@code GET /actuator/partitions}: the view {@code shardline.partitions}, a page at a time. */
@Component
@Endpoint(id = "partitions")
public class PartitionsEndpoint {
    private static final int PAGE = 5000;

    public record PartitionView(
            String table,
            Instant rangeStart,
            Instant rangeEnd,
            String state,
            @Nullable String shard,
            @Nullable Long rowCount,
            @Nullable Long bytes) {}

    /** {@code nextOffset} is null on the last page. */
    public record Page(
            List<PartitionView> partitions, @Nullable Long nextOffset) {}

    private final LifecycleNode line;

    PartitionsEndpoint(LifecycleNode line) {
        this.line = line;
    }

    @ReadOperation
    public Page partitions(
            @Nullable String table,
            @Nullable String state,
            @Nullable String from,
            @Nullable String to,
            @Nullable Long offset) {
        TimeRange range = Parameters.range(from, to);
        long skipped = offset == null ? 0 : Math.max(0, offset);
        List<PartitionView> rows = line.site()
                .coordinator()
                .get(sql -> sql.list(
                        """
                SELECT * FROM shardline.partitions
                WHERE table_name = coalesce(?, table_name) AND state = coalesce(?, state) AND range_end > ? AND range_start < ?
                ORDER BY table_name, range_start OFFSET ? LIMIT ?
                """,
                        row -> new PartitionView(
                                row.text("table_name"),
                                row.time("range_start"),
                                row.time("range_end"),
                                row.text("state"),
                                row.textOrNull("shard"),
                                row.numberOrNull("row_count"),
                                row.numberOrNull("bytes")),
                        table == null ? null : Parameters.table(sql, table),
                        state,
                        range.start(),
                        range.end(),
                        skipped,
                        PAGE + 1));
        return rows.size() > PAGE ? new Page(rows.subList(0, PAGE), skipped + PAGE) : new Page(rows, null);
    }
}
