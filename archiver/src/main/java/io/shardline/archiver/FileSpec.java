package io.shardline.archiver;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a file is to be like.
 *
 * @param bounds the start of each partition that it holds, and the end of the last
 * @param key null if the rows need not lie within the bounds, which are then just two
 * @param sortBy ids of the columns that order the rows within each row group
 * @param bloom ids of the columns that get Bloom filters
 */
public record FileSpec(
        String table,
        long segmentId,
        List<Instant> bounds,
        @Nullable KeyColumn key,
        List<ColumnSpec> columns,
        List<Integer> sortBy,
        List<Integer> bloom) {
    Instant from() {
        return bounds.get(0);
    }

    Instant to() {
        return bounds.get(bounds.size() - 1);
    }

    /** The place of the column with this id, or -1. */
    int positionOf(int id) {
        return columns.stream().map(ColumnSpec::id).toList().indexOf(id);
    }
}
