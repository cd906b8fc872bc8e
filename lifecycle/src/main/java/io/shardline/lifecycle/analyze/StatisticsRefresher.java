package io.shardline.lifecycle.analyze;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.Site;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockChild;
import io.shardline.table.shard.ShardTables;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Keeps planner statistics and sizes fresh. Autovacuum never analyzes a foreign table. */
public record StatisticsRefresher(Site site) {
    /** PostgreSQL 15 cannot sample a foreign table. Above this many rows it asks the server for estimates instead. */
    private static final long MOST_READ_WHOLE = 500_000;

    private record Size(String name, long rows, long bytes) {}

    /** Returns how many foreign tables it analyzed. */
    public int refresh(ManagedTable table) {
        Map<String, Long> rows = new HashMap<>();
        Map<String, String> down = site.shards().down();
        site.coordinator().get(sql -> Segments.liveTables(sql, table.id())).stream()
                .filter(segment -> !down.containsKey(segment.onShard()))
                .collect(groupingBy(Segment::onShard))
                .forEach((shard, segments) -> measure(shard, segments, rows));
        Map<String, Long> known = site
                .coordinator()
                .get(sql -> sql.list(
                        """
                SELECT c.oid::regclass AS name, c.reltuples::bigint AS rows
                FROM pg_inherits block JOIN pg_inherits child ON child.inhparent = block.inhrelid
                JOIN pg_foreign_table f ON ftrelid = child.inhrelid JOIN pg_class c ON c.oid = ftrelid
                WHERE block.inhparent = ?::oid AND NOT 'use_remote_estimate=true' = ANY (ftoptions)
                """,
                        row -> Map.entry(row.text("name"), row.number("rows")),
                        table.row().root()))
                .stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
        if (known.entrySet().stream().anyMatch(entry -> entry.getValue() < 0 && !rows.containsKey(entry.getKey()))) {
            countRuns(table, rows);
        }
        List<String> stale = known.keySet().stream()
                .filter(name ->
                        rows.containsKey(name) && isStale(known.getOrDefault(name, -1L), rows.getOrDefault(name, 0L)))
                .sorted(Comparator.reverseOrder())
                .toList();
        stale.forEach(name -> analyze(name, rows.getOrDefault(name, 0L)));
        return stale.size();
    }

    private void measure(String shard, List<Segment> segments, Map<String, Long> rows) {
        Map<String, Size> sizes = site
                .locks()
                .briefly(
                        site.shards().get(shard),
                        sql -> sql.list(
                                """
                SELECT name, greatest(pg_stat_get_live_tuples(c.oid), c.reltuples::bigint, 0) AS rows, pg_total_relation_size(c.oid) AS bytes
                FROM unnest(?::text[]) name JOIN pg_class c ON c.oid = to_regclass(name)
                """,
                                row -> new Size(row.text("name"), row.number("rows"), row.number("bytes")),
                                (Object) segments.stream().map(Segment::name).toArray(String[]::new)))
                .stream()
                .collect(toMap(Size::name, size -> size));
        for (Segment segment : segments) {
            Size size = sizes.get(segment.name());
            if (size != null) {
                rows.put(BlockChild.nameOf(segment), size.rows());
                if (size.rows() != segment.rows() || size.bytes() != segment.bytes()) {
                    site.coordinator().run(sql -> Segments.measure(sql, segment.id(), size.rows(), size.bytes()));
                }
            }
        }
    }

    private void countRuns(ManagedTable table, Map<String, Long> rows) {
        site.coordinator().get(sql -> Partitions.overlapping(sql, table.id(), TimeRange.ALL)).stream()
                .collect(groupingBy(Partition::blockId))
                .values()
                .forEach(block -> BlockChild.of(table, block).stream()
                        .filter(child -> child.first().isFile())
                        .forEach(run -> rows.put(
                                run.name(),
                                block.stream()
                                        .filter(partition -> partition.range().overlaps(run.range()))
                                        .mapToLong(
                                                partition -> partition.segment().rows())
                                        .sum())));
    }

    private static boolean isStale(long known, long actual) {
        return known < 0 || Math.abs(actual - known) > 100 + known / 4;
    }

    private void analyze(String foreignTable, long rows) {
        site.locks().change(site.coordinator(), sql -> {
            if (ShardTables.exists(sql, foreignTable)) {
                boolean samples = sql.number("SELECT current_setting('server_version_num')") >= 160000;
                sql.execute(
                        samples || rows <= MOST_READ_WHOLE
                                ? "ANALYZE " + foreignTable
                                : "ALTER FOREIGN TABLE " + foreignTable + " OPTIONS (ADD use_remote_estimate 'true')");
            }
        });
    }
}
