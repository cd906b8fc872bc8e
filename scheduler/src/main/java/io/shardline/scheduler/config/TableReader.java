package io.shardline.scheduler.config;

import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.policy.TablePolicy.Placement;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The keys of one entry of {@code tables}, and their defaults. */
final class TableReader {
    private TableReader() {}

    static TablePolicy read(Value entry, List<String> shardNames) {
        Section table = entry.section(
                "name",
                "interval",
                "precreate",
                "archive-after",
                "retain",
                "shards",
                "placement",
                "key-unit",
                "keys",
                "sort-by",
                "bloom");
        PartitionInterval interval =
                table.get("interval").map(value -> value.as(Units::interval)).orElse(PartitionInterval.HOUR);
        boolean leastBytes = table.get("placement")
                .filter(value -> value.oneOf(List.of("weighted", "least-bytes")).equals("least-bytes"))
                .isPresent();
        ChronoUnit keyUnit = table.get("key-unit")
                .map(value -> value.oneOf(List.of("seconds", "milliseconds")))
                .map(unit -> unit.equals("seconds") ? ChronoUnit.SECONDS : ChronoUnit.MILLIS)
                .orElse(null);
        return new TablePolicy(
                table.required("name").as(TableName::normalize),
                interval,
                table.duration("precreate", "24h", "1m"),
                table.duration("archive-after", "7d", "0s"),
                retain(table),
                table.list("shards").stream()
                        .map(shard -> shard.oneOf(shardNames))
                        .toList(),
                leastBytes ? Placement.LEAST_BYTES : Placement.WEIGHTED,
                keyUnit,
                table.list("keys").stream().map(key -> key(table, key)).toList(),
                texts(table.list("sort-by")),
                texts(table.list("bloom")));
    }

    /** The least is an hour, since 6m is more likely a slip for six months than a wish. */
    private static @Nullable Duration retain(Section table) {
        boolean forever = table.text("retain").orElse("forever").equals("forever");
        return forever ? null : table.duration("retain", "1h", "1h");
    }

    /** {@code [a, b]} could mean one key or two, and the wrong guess would refuse good rows. */
    private static List<String> key(Section table, Value key) {
        if (table.list("keys").size() > 1 && !key.isList()) {
            throw key.error("is ambiguous", "Write [[a, b]] for one key of two columns, or [[a], [b]] for two keys");
        }
        return texts(key.list());
    }

    private static List<String> texts(List<Value> values) {
        return values.stream().map(Value::text).toList();
    }
}
