package io.shardline.lifecycle.rewrite;

import static java.util.stream.Collectors.groupingBy;

import io.shardline.catalog.Block;
import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.ShardChooser;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockChild;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.shard.ShardTables;
import io.shardline.table.shard.WriteDetector;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Makes empty hot partitions. It attaches only, so no statement waits for it. */
public record PartitionCreator(Site site) {
    private static final int NAME_BYTES = 4;

    /** What is missing in a range. */
    public static List<PartitionPlanner.Creation> holes(
            Sql sql, ManagedTable table, PartitionPlanner planner, TimeRange range) {
        TimeRange around = planner.surroundings(range);
        return planner.create(
                range, Partitions.overlapping(sql, table.id(), around), Block.overlapping(sql, table.id(), around));
    }

    public void partitions(
            ManagedTable table, PartitionPlanner planner, PartitionPlanner.Creation creation, ShardChooser placement) {
        try (Lease lease = LeaseTakenException.orElse(site.leases()
                .take("creation of " + table.id() + " " + creation.block().start()))) {
            List<Segment> segments = site.faults()
                    .around(
                            "intend tables",
                            () -> site.coordinator().transaction(sql -> {
                                List<Partition> there = Partitions.overlapping(sql, table.id(), creation.block());
                                return creation.partitions().stream()
                                        .filter(range -> there.stream()
                                                .noneMatch(
                                                        other -> other.range().overlaps(range)))
                                        .map(range -> intend(site, sql, table, range, placement.shardFor(range), lease))
                                        .toList();
                            }));
            segments.stream()
                    .collect(groupingBy(Segment::onShard))
                    .forEach((shard, tables) -> site.faults()
                            .run(
                                    "create tables",
                                    () -> site.locks()
                                            .change(
                                                    site.shards().ready(shard),
                                                    sql -> tables.forEach(segment ->
                                                            ShardTables.create(sql, table, segment, () -> {})))));
            site.shards().ready(Segment.LOCAL);
            site.faults()
                    .run(
                            "attach",
                            () -> site.locks().change(site.coordinator(), sql -> {
                                lease.fence(sql);
                                attach(
                                        sql,
                                        table,
                                        creation.block(),
                                        segments,
                                        segment -> !segment.isLocal() && planner.wantsGuard(segment.range()));
                            }));
        }
    }

    /** Records a table on a shard, or with no shard a file, under a name that is never used again. */
    public static Segment intend(
            Site site, Sql transaction, ManagedTable table, TimeRange range, @Nullable String shard, Lease lease) {
        byte[] random = new byte[NAME_BYTES];
        ThreadLocalRandom.current().nextBytes(random);
        String name = table.stamped(range) + "_" + HexFormat.of().formatHex(random);
        String place = shard == null
                ? "%s/%s/%s.parquet"
                        .formatted(folderOf(site, table), LocalDate.ofInstant(range.start(), ZoneOffset.UTC), name)
                : site.shards().schemaOn(shard) + "." + name;
        return Segments.intend(
                transaction,
                Segments.nextId(transaction),
                table.row(),
                range,
                shard,
                place,
                lease.token(),
                site.settings().archive().dropSourceAfter());
    }

    /** Pins the table, and ensures the block for a partition that comes back. */
    public static Block blockFor(Sql transaction, ManagedTable table, PartitionPlanner planner, TimeRange partition) {
        table.pin(transaction);
        TimeRange range = planner.blockFor(
                partition, Block.overlapping(transaction, table.id(), planner.surroundings(partition)));
        if (!range.intersect(partition).equals(partition)) {
            throw Kind.REFUSED.error(
                    "The range " + partition + " of " + table.name() + " spans several blocks",
                    "Set interval to what it was when this was archived");
        }
        return BlockLayout.ensureBlock(transaction, table, range);
    }

    public static String folderOf(Site site, ManagedTable table) {
        return site.installation() + "/" + table.row().prefix();
    }

    /** A guard stops batching, so it goes before the partition is live. */
    public void unguard(Partition partition) {
        site.faults()
                .run(
                        "unguard",
                        () -> site.locks().change(site.coordinator(), sql -> {
                            Partitions.unguard(sql, partition.id());
                            WriteDetector.guardOf(partition.segment()).remove(sql);
                        }));
    }

    private static void attach(
            Sql transaction,
            ManagedTable table,
            TimeRange blockRange,
            List<Segment> segments,
            Predicate<Segment> guarded) {
        table.pin(transaction);
        Block block = BlockLayout.ensureBlock(transaction, table, blockRange);
        segments.forEach(
                segment -> Partitions.add(transaction, block, segment.range(), segment, guarded.test(segment), null));
        BlockLayout layout = new BlockLayout(transaction, table, block);
        segments.stream()
                .filter(guarded)
                .forEach(segment ->
                        WriteDetector.guardOf(segment).armForInserts(transaction, BlockChild.nameOf(segment)));
        layout.apply();
    }
}
