package io.shardline.lifecycle.cluster;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.archive.ArchiveStore;
import io.shardline.table.shard.Shards;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Asynchronous replication may lose a coordinator's last transactions, but not what they did on the shards and in the
 * store. Most of that does no harm and is done again. This finds the rest, which needs a person.
 */
public record ReplicationLossCheck(Database coordinator, Shards shards, ArchiveStore store) {
    /**
     * @param certain whether the store shows that a job's work was lost. If not, only a job that was under way can have
     *     lost some, so only the partitions that it was moving are looked at, and a shard that is down holds nothing up.
     */
    Optional<String> findHarm(boolean certain) {
        List<String> files = coordinator.get(sql -> CoordinatorStatus.segmentsInUse(sql, null, !certain));
        Optional<String> harm =
                missingFiles(store, files).stream().findFirst().map(key -> "the file " + key + " is gone");
        for (String shard : shards.names()) {
            if (harm.isEmpty() && !shard.equals(Segment.LOCAL)) {
                harm = findOn(shard, certain);
            }
        }
        return harm;
    }

    static List<String> missingFiles(ArchiveStore store, List<String> keys) {
        Set<String> stored = keys.stream()
                .map(key -> key.substring(0, key.indexOf('/') + 1))
                .distinct()
                .flatMap(folder -> store.use(files -> files.list(folder)).stream())
                .collect(toSet());
        return keys.stream().filter(key -> !stored.contains(key)).toList();
    }

    private Optional<String> findOn(String shard, boolean certain) {
        List<String> needed = coordinator.get(sql -> CoordinatorStatus.segmentsInUse(sql, shard, !certain));
        if (!certain && (needed.isEmpty() || shards.whyDown(shard).isPresent())) {
            return Optional.empty();
        }
        try (Sql onShard = shards.get(shard).connect()) {
            Map<String, Long> found = shapeVersionsOfTables(onShard, shards.schemaOn(shard));
            return needed.stream()
                    .filter(name -> !found.containsKey(name))
                    .findFirst()
                    .map(name -> name + " is gone")
                    .or(() -> certain ? findUnknown(onShard, found) : Optional.empty())
                    .map(harm -> "on shard " + shard + " the table " + harm);
        }
    }

    private Optional<String> findUnknown(Sql onShard, Map<String, Long> found) {
        Map<String, Integer> known = new HashMap<>();
        coordinator.run(sql -> {
            for (TableRow table : TableRow.all(sql)) {
                Segments.all(sql, table.id()).forEach(segment -> known.put(segment.name(), table.shapeVersion()));
            }
        });
        for (Map.Entry<String, Long> table : found.entrySet()) {
            Integer version = known.get(table.getKey());
            if (version == null && onShard.test("SELECT EXISTS (SELECT FROM " + table.getKey() + ")")) {
                return Optional.of(table.getKey() + " holds rows, and is not in the catalog");
            }
            if (version != null && version < table.getValue()) {
                return Optional.of(table.getKey() + " has been altered");
            }
        }
        return Optional.empty();
    }

    private static Map<String, Long> shapeVersionsOfTables(Sql onShard, String schema) {
        return onShard.list("""
                SELECT oid::regclass::text AS name, coalesce(substring(obj_description(oid, 'pg_class') FROM '^\\d+$'), '0')::bigint AS version
                FROM pg_class WHERE relnamespace = to_regnamespace(?) AND relkind = 'r' AND relname ~ '_\\d{8}_\\d{4}_'
                """, row -> Map.entry(row.text("name"), row.number("version")), schema).stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }
}
