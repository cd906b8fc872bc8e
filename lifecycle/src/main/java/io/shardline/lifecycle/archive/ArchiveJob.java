package io.shardline.lifecycle.archive;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.SegmentActivity;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobDefinition;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.month.MonthPlanner;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.lifecycle.relocation.ClusterProbe;
import io.shardline.lifecycle.relocation.NothingDue;
import io.shardline.lifecycle.relocation.RelocationPlanner;
import io.shardline.lifecycle.relocation.RelocationScope;
import io.shardline.lifecycle.relocation.SweepPlanner;
import io.shardline.lifecycle.rewrite.RewriteTarget;
import io.shardline.lifecycle.schema.SchemaFollower;
import io.shardline.table.ManagedTable;
import io.shardline.table.UnsupportedFeatures;
import io.shardline.table.shard.Shards;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Archives what is due, folds late rows in, goes on with drains, and sweeps. A refused table keeps its hot partitions. */
public record ArchiveJob(
        Database coordinator,
        Shards shards,
        TablePreparer tables,
        ClusterProbe probe,
        RelocationPlanner relocations,
        SweepPlanner sweeps,
        MonthPlanner months,
        SchemaFollower follower)
        implements JobDefinition {

    /** A schedule gives a backfill this long to bring its rows, which would otherwise all be late ones. */
    private static final Duration BACKFILL_GRACE = Duration.ofHours(1);

    private record FinishSchema(int tableId) implements StepKey {}

    private record ReportRefusal(int tableId) implements StepKey {}

    @Override
    public Job job() {
        return Job.ARCHIVE;
    }

    @Override
    public boolean isShared() {
        return true;
    }

    @Override
    public JobPlanner planner(JobContext run) {
        return new Planner(run);
    }

    private final class Planner implements JobPlanner {
        private final JobContext run;
        private final ClusterProbe.View cluster = probe.newView();

        /** Late rows that come during the run wait for the next one, or a trickle would keep it from ending. */
        private final Map<Integer, List<Partition>> lateByTable = new HashMap<>();

        Planner(JobContext run) {
            this.run = run;
        }

        @Override
        public Plan plan(TablePolicy policy) {
            return tables.evenIfRefused(policy, (table, refusals) -> {
                RelocationScope scope = new RelocationScope(run, cluster, table, policy);
                return refusals.any()
                        ? relocations.afterWithdrawingDepartures(scope, () -> plan(scope, refusals))
                        : plan(scope, refusals);
            });
        }

        private Plan plan(RelocationScope scope, UnsupportedFeatures refusals) {
            ManagedTable table = scope.table();
            List<JobStep> work = new ArrayList<>(rewrites(scope, refusals));
            work.addAll(months.steps(scope));
            if (refusals.any()) {
                work.add(JobStep.check(
                        new ReportRefusal(table.id()), "check " + scope.policy().name(), refusals::requireNone));
            }
            Plan.Steps plan = work.isEmpty() ? Plan.NOTHING.ifIdle(() -> whyIdle(scope)) : Plan.NOTHING;
            return sweeps.appendTo(plan.plus(finishSchema(table)).plus(work), scope);
        }

        private List<JobStep> finishSchema(ManagedTable table) {
            if (!table.row().isBehind()) {
                return List.of();
            }
            return List.of(JobStep.housekeeping(
                    new FinishSchema(table.id()),
                    "carry the schema of " + table.name() + " to shards and store",
                    () -> follower.finish(table.id())));
        }

        private List<JobStep> rewrites(RelocationScope scope, UnsupportedFeatures refusals) {
            ManagedTable table = scope.table();
            List<Partition> late = lateByTable.computeIfAbsent(
                    table.id(), id -> coordinator.get(sql -> LateRowFinder.partitionsOf(sql, table)));
            Set<Long> filesWithLateRows =
                    late.stream().map(partition -> partition.segment().id()).collect(toSet());
            TimeRange range = run.request().range();
            List<Partition> candidates = coordinator.get(sql -> candidates(sql, table, late)).stream()
                    .filter(partition -> partition.segment().range().overlaps(range))
                    .filter(partition -> !(refusals.any() && partition.isHot()))
                    .toList();
            List<String> drained = cluster.drained();
            return relocations.steps(
                    scope,
                    candidates,
                    (partition, block) -> partition.isHot()
                            ? targetOfHot(scope, partition, block, drained)
                            : targetOfFile(partition, filesWithLateRows),
                    scope.partitionPlanner()::maySwapIn);
        }

        private Optional<RewriteTarget> targetOfHot(
                RelocationScope scope, Partition partition, Block block, List<String> drained) {
            boolean insist = run.request().hasRange();
            if (scope.partitionPlanner().isDueForArchive(partition, block, insist) && !awaitsBackfill(partition)) {
                return Optional.of(new RewriteTarget.File());
            }
            return drained.contains(partition.segment().onShard())
                    ? Optional.of(cluster.elsewhere(scope.policy(), partition))
                    : Optional.empty();
        }

        private boolean awaitsBackfill(Partition partition) {
            Segment segment = partition.segment();
            return run.request().comesFromSchedule()
                    && coordinator.get(sql -> SegmentActivity.wasCreatedWithin(sql, segment.id(), BACKFILL_GRACE))
                    && !cluster.down().containsKey(segment.onShard())
                    && shards.get(segment.onShard())
                            .get(sql -> sql.test("SELECT NOT EXISTS (SELECT FROM " + segment.name() + ")"));
        }

        private Optional<String> whyIdle(RelocationScope scope) {
            if (!run.request().hasRange()) {
                return Optional.empty();
            }
            int tableId = scope.table().id();
            TimeRange range = run.request().range();
            List<Partition> partitions = coordinator.get(sql -> Partitions.overlapping(sql, tableId, range));
            List<Block> blocks = coordinator.get(sql -> Block.overlapping(sql, tableId, range));
            Map<Partition, Instant> young = dueTimesOfYoung(scope.partitionPlanner(), partitions, blocks);
            String sentence = NothingDue.sentence(
                    job(), scope.table(), partitions, partition -> reasonFor(partition, young.containsKey(partition)));
            return Optional.of(
                    young.isEmpty() ? sentence : sentence + ". The first is due at " + Collections.min(young.values()));
        }
    }

    /** The partitions that are not at rest, and the present state of those around the late rows, in time order. */
    private static Collection<Partition> candidates(Sql sql, ManagedTable table, List<Partition> late) {
        List<Partition> aroundLateRows = late.stream()
                .map(Partition::range)
                .reduce(TimeRange::span)
                .map(span -> Partitions.overlapping(sql, table.id(), span))
                .orElse(List.of());
        Map<Instant, Partition> byStart = new TreeMap<>();
        Stream.concat(aroundLateRows.stream(), Partitions.unsettled(sql, table.id()).stream())
                .forEach(partition -> byStart.put(partition.range().start(), partition));
        return byStart.values();
    }

    private static Optional<RewriteTarget> targetOfFile(Partition partition, Set<Long> filesWithLateRows) {
        boolean beingRestored =
                partition.successor() != null && !partition.successor().isFile();
        return filesWithLateRows.contains(partition.segment().id()) && !beingRestored
                ? Optional.of(new RewriteTarget.File())
                : Optional.empty();
    }

    private static Map<Partition, Instant> dueTimesOfYoung(
            PartitionPlanner planner, List<Partition> partitions, List<Block> blocks) {
        Map<Long, Block> byId = blocks.stream().collect(toMap(Block::id, block -> block));
        Map<Partition, Instant> dueTimes = new HashMap<>();
        for (Partition partition : partitions) {
            Block block = byId.get(partition.blockId());
            if (partition.isHot() && block != null && !planner.isDueForArchive(partition, block, true)) {
                dueTimes.put(partition, planner.dueAt(partition, block));
            }
        }
        return dueTimes;
    }

    private static String reasonFor(Partition partition, boolean young) {
        return switch (partition.state()) {
            case ARCHIVED -> "already archived";
            case EXPIRED -> NothingDue.EXPIRED;
            case HOT -> young ? "not old enough" : "new and empty, so left an hour for a backfill";
        };
    }
}
