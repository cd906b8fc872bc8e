package io.shardline.lifecycle.analyze;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockChild;
import io.shardline.table.layout.BlockRelations;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.Shards;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** Keeps planner statistics and sizes fresh. Autovacuum never analyzes a foreign table. */
public final class StatisticsRefresher {
    /** PostgreSQL 15 cannot sample a foreign table. Above this many rows it asks the server for estimates instead. */
    private static final long MOST_READ_WHOLE = 500_000;

    private final Database coordinator;
    private final Shards shards;
    private final TableLocks locks;

    public StatisticsRefresher(Database coordinator, Shards shards, TableLocks locks) {
        this.coordinator = coordinator;
        this.shards = shards;
        this.locks = locks;
    }

    private record Size(String name, long rows, long bytes) {}

    /** A foreign table with the planner's row count, which PostgreSQL keeps negative until the first ANALYZE. */
    private record Estimate(String name, long rows) {
        boolean isMissing() {
            return rows < 0;
        }

        boolean isStale(long actual) {
            return isMissing() || Math.abs(actual - rows) > 100 + rows / 4;
        }
    }

    /** Returns how many foreign tables it analyzed. */
    public int refresh(ManagedTable table) {
        Map<String, Long> actual = new HashMap<>(measureHotTables(table));
        List<Estimate> estimates = coordinator.get(sql -> estimates(sql, table));
        if (estimates.stream().anyMatch(estimate -> estimate.isMissing() && !actual.containsKey(estimate.name()))) {
            actual.putAll(countArchivedRuns(table));
        }
        int analyzed = 0;
        for (Estimate estimate : estimates) {
            Long rows = actual.get(estimate.name());
            if (rows != null && estimate.isStale(rows)) {
                locks.change(coordinator, sql -> analyze(sql, estimate.name(), rows));
                analyzed++;
            }
        }
        return analyzed;
    }

    /** The newest come first, since names hold the time. */
    private static List<Estimate> estimates(Sql sql, ManagedTable table) {
        List<Estimate> estimates = sql.list(
                BlockRelations.WITH_TREE + """
                SELECT c.oid::regclass AS name, c.reltuples::bigint AS rows
                FROM tree JOIN pg_foreign_table ON ftrelid = relid JOIN pg_class c ON c.oid = ftrelid
                WHERE parent <> ?::oid AND NOT 'use_remote_estimate=true' = ANY (ftoptions)
                """,
                row -> new Estimate(row.text("name"), row.number("rows")),
                table.row().root(),
                table.row().root());
        return estimates.stream()
                .sorted(Comparator.comparing(Estimate::name).reversed())
                .toList();
    }

    /** Records the size of each table on a shard that is up, and returns the rows by the name of the block's child. */
    private Map<String, Long> measureHotTables(ManagedTable table) {
        Map<String, String> down = shards.down();
        Map<String, Long> rows = new HashMap<>();
        coordinator.get(sql -> Segments.liveTables(sql, table.id())).stream()
                .filter(segment -> !down.containsKey(segment.onShard()))
                .collect(groupingBy(Segment::onShard))
                .forEach((shard, segments) -> rows.putAll(measure(shard, segments)));
        return rows;
    }

    private Map<String, Long> measure(String shard, List<Segment> segments) {
        Map<String, Size> sizes = locks.briefly(shards.get(shard), sql -> sizes(sql, segments));
        Map<String, Long> rows = new HashMap<>();
        for (Segment segment : segments) {
            Size size = sizes.get(segment.name());
            if (size == null) {
                continue;
            }
            rows.put(BlockChild.nameOf(segment), size.rows());
            if (!segment.rowCount().equals(OptionalLong.of(size.rows())) || size.bytes() != segment.bytes()) {
                coordinator.run(sql -> Segments.measure(sql, segment.id(), size.rows(), size.bytes()));
            }
        }
        return rows;
    }

    private static Map<String, Size> sizes(Sql onShard, List<Segment> segments) {
        Object names = segments.stream().map(Segment::name).toArray(String[]::new);
        List<Size> sizes =
                onShard.list("""
                SELECT name, greatest(pg_stat_get_live_tuples(c.oid), c.reltuples::bigint, 0) AS rows, pg_total_relation_size(c.oid) AS bytes
                FROM unnest(?::text[]) name JOIN pg_class c ON c.oid = to_regclass(name)
                """, row -> new Size(row.text("name"), row.number("rows"), row.number("bytes")), names);
        return sizes.stream().collect(toMap(Size::name, size -> size));
    }

    /** A run is one foreign table over adjacent files. */
    private Map<String, Long> countArchivedRuns(ManagedTable table) {
        List<Partition> partitions = coordinator.get(sql -> Partitions.overlapping(sql, table.id(), TimeRange.ALL));
        Map<String, Long> rows = new HashMap<>();
        for (List<Partition> block :
                partitions.stream().collect(groupingBy(Partition::blockId)).values()) {
            BlockChild.of(table, block).stream()
                    .filter(child -> child.first().isFile())
                    .forEach(run -> rows.put(run.name(), rowsWithin(run.range(), block)));
        }
        return rows;
    }

    private static long rowsWithin(TimeRange range, List<Partition> partitions) {
        return partitions.stream()
                .filter(partition -> partition.range().overlaps(range))
                .map(Partition::segment)
                .distinct()
                .mapToLong(file -> file.rowCount().orElse(0))
                .sum();
    }

    private static void analyze(Sql transaction, String foreignTable, long rows) {
        if (!ShardTables.exists(transaction, foreignTable)) {
            return;
        }
        boolean canSample = transaction.number("SELECT current_setting('server_version_num')") >= 160000;
        transaction.execute(
                canSample || rows <= MOST_READ_WHOLE
                        ? "ANALYZE " + foreignTable
                        : "ALTER FOREIGN TABLE " + foreignTable + " OPTIONS (ADD use_remote_estimate 'true')");
    }
}
