package io.shardline.lifecycle.archive;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.move.MovePlanner;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.rewrite.SuccessorBuilder.Target;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Archives what is due, folds late rows in, goes on with drains, and sweeps. A refused table keeps its hot partitions. */
public final class ArchivePlanner implements JobPlanner {
    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        return pass.tableEvenIfRefused(policy)
                .map(table -> tasks(pass, policy, table))
                .orElse(List.of());
    }

    private static List<JobStep> tasks(Pass pass, TablePolicy policy, ManagedTable table) {
        Site site = pass.site();
        PartitionPlanner planner = pass.planner(policy);
        TimeRange range = pass.request().range();
        boolean insist = pass.request().hasRange();
        UnsupportedFeatures refusals = pass.refusals(table);
        RelocationPlanner relocations = new RelocationPlanner(pass, table, policy);
        if (refusals.any()) {
            relocations.withdrawDepartures();
        }
        // Late rows that come during the pass wait for the next one, or a trickle would keep it from ending.
        List<Partition> late =
                pass.remember("late " + table.id(), () -> site.coordinator().get(sql -> withLateRows(sql, table)));
        Set<Long> folded =
                late.stream().map(partition -> partition.segment().id()).collect(toSet());
        Map<Instant, Partition> candidates = new TreeMap<>();
        site.coordinator().run(sql -> {
            late.stream()
                    .map(Partition::range)
                    .reduce(TimeRange::span)
                    .ifPresent(span -> Partitions.overlapping(sql, table.id(), span)
                            .forEach(partition ->
                                    candidates.put(partition.range().start(), partition)));
            Partitions.unsettled(sql, table.id())
                    .forEach(partition -> candidates.put(partition.range().start(), partition));
        });
        List<String> drained = pass.drained();
        List<JobStep> tasks = new ArrayList<>(relocations.tasks(
                candidates.values().stream()
                        .filter(partition -> partition.segment().range().overlaps(range))
                        .filter(partition -> !(refusals.any() && partition.isHot()))
                        .toList(),
                (partition, block) -> {
                    if (!partition.isHot()) {
                        return folded.contains(partition.segment().id()) && !isBecomingTable(partition)
                                ? Optional.of(Target.FILE)
                                : Optional.empty();
                    }
                    if (planner.isDueForArchive(partition, block, insist) && !awaitsBackfill(pass, partition)) {
                        return Optional.of(Target.FILE);
                    }
                    return drained.contains(partition.segment().onShard())
                            ? Optional.of(MovePlanner.away(pass, policy, partition))
                            : Optional.empty();
                },
                planner::maySwapIn));
        if (refusals.any()) {
            tasks.add(JobStep.once("check " + policy.name(), refusals::requireNone));
        }
        explainIfIdle(pass, planner, table, tasks);
        if (table.row().isBehind() && !pass.isDryRun()) {
            tasks.add(
                    0,
                    new JobStep(
                            "carry the schema of " + table.name() + " to shards and store", false, false, retries -> {
                                new SchemaFollower(site).finish(table.id());
                                return null;
                            }));
        }
        tasks.addAll(relocations.sweeps(false));
        return tasks;
    }

    private static void explainIfIdle(Pass pass, PartitionPlanner planner, ManagedTable table, List<JobStep> tasks) {
        NothingDue nothingDue = new NothingDue(pass, table);
        if (!nothingDue.isSo(tasks) || !pass.request().hasRange()) {
            return;
        }
        List<Partition> partitions = nothingDue.partitionsIn(pass.request().range());
        Map<Long, Block> blocks =
                pass
                        .site()
                        .coordinator()
                        .get(sql -> Block.overlapping(
                                sql, table.id(), pass.request().range()))
                        .stream()
                        .collect(toMap(Block::id, block -> block));
        Map<Partition, Instant> young = partitions.stream()
                .filter(partition -> partition.isHot() && blocks.containsKey(partition.blockId()))
                .filter(partition ->
                        !planner.isDueForArchive(partition, requireNonNull(blocks.get(partition.blockId())), true))
                .collect(toMap(
                        partition -> partition,
                        partition -> planner.dueAt(partition, requireNonNull(blocks.get(partition.blockId())))));
        nothingDue.note(
                partitions,
                partition -> switch (partition.state()) {
                    case ARCHIVED -> "already archived";
                    case EXPIRED -> NothingDue.EXPIRED;
                    case HOT ->
                        young.containsKey(partition)
                                ? "not old enough"
                                : "new and empty, so left an hour for a backfill";
                },
                young.isEmpty() ? "" : ". The first is due at " + Collections.min(young.values()));
    }

    private static boolean isBecomingTable(Partition partition) {
        return partition.successor() != null && !partition.successor().isFile();
    }

    private static List<Partition> withLateRows(Sql sql, ManagedTable table) {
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

    /** The schedule gives a backfill an hour to bring its rows, which would otherwise all be late ones. */
    private static boolean awaitsBackfill(Pass pass, Partition partition) {
        Segment segment = partition.segment();
        return pass.request().requestedBy().equals(JobRequest.SCHEDULE)
                && pass.site()
                        .coordinator()
                        .get(sql -> sql.test(
                                "SELECT created_at > now() - interval '1 hour' FROM shardline.segment WHERE id = ?",
                                segment.id()))
                && !pass.down().containsKey(segment.onShard())
                && pass.site()
                        .shards()
                        .get(segment.onShard())
                        .get(sql -> sql.test("SELECT NOT EXISTS (SELECT FROM " + segment.name() + ")"));
    }
}
