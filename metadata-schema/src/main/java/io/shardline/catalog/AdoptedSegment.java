package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/**
 * A table on the coordinator that an adoption puts in the catalog.
 *
 * @param slices the ranges of its partitions, in time order and without gaps
 */
public record AdoptedSegment(String name, List<TimeRange> slices) {

    /** Records them as hot partitions of the block. It is one statement, because traffic waits meanwhile. */
    public static void addAll(Sql sql, TableRow table, Block block, List<AdoptedSegment> segments) {
        List<TimeRange> slices =
                segments.stream().flatMap(segment -> segment.slices.stream()).toList();
        String[] names = segments.stream()
                .flatMap(segment -> segment.slices.stream().map(slice -> segment.name))
                .toArray(String[]::new);
        sql.execute(
                """
                WITH slice (name, range_start, range_end) AS (
                    SELECT * FROM unnest(?::text[], ?::text[]::timestamptz[], ?::text[]::timestamptz[])),
                made AS (
                    INSERT INTO shardline.segment (table_id, range_start, range_end, shard, name, shape_version)
                    SELECT ?, min(range_start), max(range_end), ?, name, ? FROM slice GROUP BY name ORDER BY 2
                    RETURNING id, table_id, name)
                INSERT INTO shardline.range_partition (table_id, block_id, range_start, range_end, state, segment_id)
                SELECT table_id, ?, range_start, range_end, 'hot', id FROM slice JOIN made USING (name) ORDER BY range_start
                """,
                names,
                times(slices, TimeRange::start),
                times(slices, TimeRange::end),
                table.id(),
                Segment.LOCAL,
                table.shapeVersion(),
                block.id());
    }

    private static String[] times(List<TimeRange> ranges, Function<TimeRange, Instant> which) {
        return ranges.stream().map(which).map(Instant::toString).toArray(String[]::new);
    }
}
