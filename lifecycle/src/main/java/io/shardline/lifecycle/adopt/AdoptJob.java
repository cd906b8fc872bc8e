package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.GatheredLeaf;
import io.shardline.catalog.UnfinishedLeaf;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobCancellation;
import io.shardline.lifecycle.job.JobContext;
import io.shardline.lifecycle.job.JobDefinition;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Takes a table over. What follows the cutover is read from the catalog, so a later run finishes it.
 *
 * @param precreate the job that gives the table its next partitions
 */
public record AdoptJob(
        Database coordinator, TablePreparer tables, Adopter adopter, DurableSteps durable, JobDefinition precreate)
        implements JobDefinition {

    private record FinishLeaves(int tableId) implements StepKey {}

    private record FinishBlock(String block) implements StepKey {}

    @Override
    public Job job() {
        return Job.ADOPT;
    }

    @Override
    public JobPlanner planner(JobContext run) {
        return new Planner(run);
    }

    private final class Planner implements JobPlanner {
        private final JobContext run;
        private final JobPlanner nextPartitions;
        private final Map<String, Adoption> adoptionByTable = new HashMap<>();

        Planner(JobContext run) {
            this.run = run;
            this.nextPartitions = precreate.planner(run);
        }

        @Override
        public Plan plan(TablePolicy policy) {
            if (!coordinator.get(sql -> AdoptedTable.isManaged(sql, policy))) {
                return adoptionByTable
                        .computeIfAbsent(policy.name(), name -> new Adoption(adopter.begin(policy, run.request()), run))
                        .next();
            }
            return tables.managed(policy, table -> afterCutover(table, policy), () -> Plan.NOTHING);
        }

        /** Also tells what the table will lose and how large its archive will be, for which rows are sampled. */
        @Override
        public Plan preview(TablePolicy policy) {
            AdoptionPreview preview = AdoptionPreview.of(coordinator, policy, run.request(), run.now());
            if (preview.blocked()) {
                throw Kind.REFUSED.error(String.join("\n", preview.lines()), "");
            }
            return Plan.NOTHING.followedBy(preview.lines());
        }

        private Plan afterCutover(ManagedTable table, TablePolicy policy) {
            List<UnfinishedLeaf> leaves =
                    coordinator.get(sql -> UnfinishedLeaf.of(sql, table.id(), RelationDefinition.RANGE_CHECK));
            Plan partitions = nextPartitions.plan(policy);
            List<JobStep> blocks =
                    coordinator.get(sql -> GatheredLeaf.of(sql, table.id(), RangeTripwire.PREFIX)).stream()
                            .map(GatheredLeaf::block)
                            .distinct()
                            .map(block -> JobStep.once(
                                    new FinishBlock(block),
                                    "prepare " + block + " for archiving",
                                    () -> durable.change(
                                            "finish block", coordinator, sql -> finishBlock(sql, table, block))))
                            .toList();
            if (!blocks.isEmpty()) {
                return partitions.map(plan -> plan.plus(blocks));
            }
            if (leaves.isEmpty()) {
                return partitions;
            }
            JobStep finish = JobStep.once(
                    new FinishLeaves(table.id()),
                    "prepare the old tables of " + table.name() + " for archiving",
                    () -> finish(table, leaves, run.cancellation()));
            return partitions.map(plan -> plan.plus(List.of(finish)));
        }
    }

    /** Does for an early block's leaves what the cutover does for the others. */
    private static void finishBlock(Sql transaction, ManagedTable table, String block) {
        table.pin(transaction);
        List<GatheredLeaf> leaves = GatheredLeaf.of(transaction, table.id(), RangeTripwire.PREFIX).stream()
                .filter(leaf -> leaf.block().equals(block))
                .toList();
        if (!leaves.isEmpty()) {
            EarlyBlock.releaseKeys(
                    transaction, block, leaves.stream().map(GatheredLeaf::name).toList());
            leaves.forEach(leaf -> transaction.execute(
                    LeafAttacher.exchangeCheck(table, leaf.name(), leaf.range(), new RangeTripwire(leaf.check()))));
        }
    }

    /** The range check is made valid last, so that it also says whether the rest was done. */
    private void finish(ManagedTable table, List<UnfinishedLeaf> leaves, JobCancellation cancellation) {
        String key = table.shape().key().name();
        try (Sql sql = coordinator.connect()) {
            for (UnfinishedLeaf leaf : leaves) {
                cancellation.check();
                if (leaf.sliced() && !leadsAnIndex(sql, leaf.name(), key)) {
                    durable.run("index leaf", () -> index(sql, leaf, key));
                }
            }
            List<String> names = leaves.stream().map(UnfinishedLeaf::name).toList();
            durable.run(
                    "validate range",
                    () -> CheckValidation.run(sql, names, RelationDefinition.RANGE_CHECK, cancellation::check));
        }
    }

    /** Without an index, each slice would read the whole leaf. */
    private static void index(Sql sql, UnfinishedLeaf leaf, String key) {
        String index = "shardline_slices_" + leaf.segmentId();
        String schema =
                sql.text("SELECT relnamespace::regnamespace FROM pg_class WHERE oid = ?::regclass", leaf.name());
        sql.execute("DROP INDEX CONCURRENTLY IF EXISTS " + schema + "." + index);
        sql.execute("CREATE INDEX CONCURRENTLY %s ON %s USING brin (%s)".formatted(index, leaf.name(), ident(key)));
        sql.execute("ANALYZE " + leaf.name() + " (" + ident(key) + ")");
    }

    static boolean leadsAnIndex(Sql sql, String table, String column) {
        return sql.test("""
                SELECT true FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
                JOIN pg_class c ON c.oid = indexrelid JOIN pg_am m ON m.oid = relam
                WHERE indrelid = ?::regclass AND attname = ? AND indisvalid AND indpred IS NULL AND amname IN ('btree', 'brin')
                """, table, column);
    }
}
