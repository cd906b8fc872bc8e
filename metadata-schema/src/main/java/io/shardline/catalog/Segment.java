package io.shardline.catalog;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.sql.Row;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A table on a shard, or a file in the store.
 *
 * @param name a table's qualified name, quoted for SQL, or a file's key
 * @param rows exact for a file, an estimate for a table, and -1 while unknown
 * @param watches the write watches that must be silent before this table is dropped
 */
public record Segment(
        long id,
        int tableId,
        TimeRange range,
        @Nullable String shard,
        String name,
        int shapeVersion,
        long rows,
        long bytes,
        long crc,
        boolean everUsed,
        List<Long> watches) {

    /** The shard that is the coordinator itself. */
    public static final String LOCAL = "local";

    public boolean isFile() {
        return shard == null;
    }

    public boolean isLocal() {
        return LOCAL.equals(shard);
    }

    /** The shard of a table. */
    public String onShard() {
        return requireNonNull(shard, name);
    }

    /** The columns that {@link #of} reads, of the segment with this alias. */
    static String columns(String alias) {
        return Stream.of(
                        "id",
                        "table_id",
                        "range_start",
                        "range_end",
                        "shard",
                        "name",
                        "shape_version",
                        "row_count",
                        "bytes",
                        "crc",
                        "builder",
                        "watches")
                .map(column -> "%1$s.%2$s AS %1$s_%2$s".formatted(alias, column))
                .collect(joining(", "));
    }

    static Segment of(Row row, String alias) throws SQLException {
        Long rows = row.numberOrNull(alias + "_row_count");
        return new Segment(
                row.number(alias + "_id"),
                row.integer(alias + "_table_id"),
                new TimeRange(row.time(alias + "_range_start"), row.time(alias + "_range_end")),
                row.textOrNull(alias + "_shard"),
                row.text(alias + "_name"),
                row.integer(alias + "_shape_version"),
                rows == null ? -1 : rows,
                row.number(alias + "_bytes"),
                row.number(alias + "_crc"),
                row.numberOrNull(alias + "_builder") == null,
                row.list(alias + "_watches", Long.class));
    }
}
