package io.shardline.lifecycle.schema;

import static java.util.stream.Collectors.groupingBy;

import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.table.ManagedTable;
import io.shardline.table.RootGuards;
import io.shardline.table.TemplatePartition;
import io.shardline.table.layout.ForeignTables;
import io.shardline.table.shard.ShardGuards;
import io.shardline.table.shard.ShardTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Gives a table the triggers and replica identities that it lacks, because an earlier release made it, a dump was
 * restored, or someone dropped them. With nothing to do, it takes no lock.
 */
public record GuardRepair(Site site) {
    public void run(ManagedTable table) {
        Map<String, List<Segment>> byShard =
                site.coordinator().get(sql -> Segments.liveTables(sql, table.id())).stream()
                        .filter(segment -> segment.shapeVersion() == table.row().shapeVersion())
                        .collect(groupingBy(Segment::onShard));
        Map<String, String> down = site.shards().down();
        byShard.forEach((shard, segments) -> {
            if (!shard.equals(Segment.LOCAL) && !down.containsKey(shard)) {
                guardShardTables(site.shards().get(shard), table, segments);
            }
        });
        if (!site.coordinator().get(sql -> RootGuards.areInstalled(sql, table))) {
            site.locks().change(site.coordinator(), sql -> {
                table.pin(sql);
                ForeignTables.createLogs(sql, table, Segments.all(sql, table.id()));
                RootGuards.install(sql, table);
            });
        }
        List<String> local = new ArrayList<>(List.of(table.template(), table.lateTable()));
        byShard.getOrDefault(Segment.LOCAL, List.of()).forEach(segment -> local.add(segment.name()));
        identifyRows(site.coordinator(), local.stream());
    }

    private void guardShardTables(Database shard, ManagedTable table, List<Segment> segments) {
        List<String> unguarded = shard.get(sql -> ShardGuards.unguarded(sql, segments));
        segments.stream()
                .filter(segment -> unguarded.contains(segment.name()))
                .forEach(segment -> site.locks().change(shard, sql -> guard(sql, table, segment)));
        identifyRows(shard, segments.stream().map(Segment::name));
    }

    private static void guard(Sql onShard, ManagedTable table, Segment segment) {
        TableLocks.displaceVacuum(onShard, segment.name());
        if (ShardTables.versionOf(onShard, segment.name()) == table.row().shapeVersion()) {
            ShardGuards.install(onShard, table, segment);
        }
    }

    private void identifyRows(Database database, Stream<String> tables) {
        String[] names = tables.toArray(String[]::new);
        List<String> unidentified = database.get(sql -> sql.texts("""
                SELECT name FROM unnest(?::text[]) name JOIN pg_class c ON c.oid = to_regclass(name)
                WHERE relreplident = 'd' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
                """, (Object) names));
        unidentified.forEach(name -> site.locks().change(database, sql -> {
            TableLocks.displaceVacuum(sql, name);
            sql.execute(TemplatePartition.identifyRows(name));
        }));
    }
}
