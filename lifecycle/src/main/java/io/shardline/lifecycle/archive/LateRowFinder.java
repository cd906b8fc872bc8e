package io.shardline.lifecycle.archive;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Finds the archived ranges into which rows have been inserted. */
final class LateRowFinder {
    private LateRowFinder() {}

    /** The partitions that have rows in the table's late table. */
    static List<Partition> partitionsOf(Sql sql, ManagedTable table) {
        String key = table.shape().keyType().asTime(ident(table.shape().key().remoteName()));
        Optional<TimeRange> span = sql.first(
                "SELECT min(%1$s) AS first, max(%1$s) AS last FROM %2$s HAVING count(*) > 0"
                        .formatted(key, table.lateTable()),
                row -> new TimeRange(row.time("first"), row.time("last").plusSeconds(1)));
        if (span.isEmpty()) {
            return List.of();
        }
        List<Partition> partitions = Partitions.overlapping(sql, table.id(), span.get());
        Set<Integer> places = Set.copyOf(sql.list(
                "SELECT DISTINCT width_bucket(%s, ?::timestamptz[]) AS place FROM %s".formatted(key, table.lateTable()),
                row -> row.integer("place"),
                (Object) partitions.stream()
                        .map(partition -> partition.range().start().toString())
                        .toArray(String[]::new)));
        return IntStream.range(0, partitions.size())
                .filter(i -> places.contains(i + 1))
                .mapToObj(partitions::get)
                .toList();
    }
}
