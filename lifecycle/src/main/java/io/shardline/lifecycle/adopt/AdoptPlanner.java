package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import java.util.ArrayList;
import java.util.List;

/**
 * Takes a table over. What follows the cutover is read from the catalog, so a later run finishes it.
 *
 * @param precreate the plan that gives the table its next partitions
 */
public record AdoptPlanner(JobPlanner precreate) implements JobPlanner {

    private record Unfinished(long id, String name, boolean sliced) {}

    @Override
    public List<JobStep> tasks(Pass pass, TablePolicy policy) {
        Site site = pass.site();
        if (pass.isDryRun()) {
            AdoptionPreview preview = AdoptionPreview.of(
                    site.coordinator(), policy, pass.request(), site.clock().instant());
            if (preview.blocked()) {
                throw Kind.REFUSED.error(String.join("\n", preview.lines()), "");
            }
            return preview.lines().stream()
                    .map(line -> JobStep.once(line, () -> {}))
                    .toList();
        }
        if (!site.coordinator().get(sql -> AdoptedTable.isManaged(sql, policy))) {
            return pass.remember("adoption " + policy.name(), () -> new Adoption(pass, policy))
                    .next();
        }
        List<JobStep> tasks = new ArrayList<>(precreate.tasks(pass, policy));
        ManagedTable table = pass.table(policy).orElseThrow();
        List<Unfinished> leaves = site.coordinator().get(sql -> unfinished(sql, table));
        if (!leaves.isEmpty()) {
            tasks.add(JobStep.once(
                    "prepare the old tables of " + table.name() + " for archiving", () -> finish(pass, table, leaves)));
        }
        return tasks;
    }

    private static List<Unfinished> unfinished(Sql sql, ManagedTable table) {
        return sql.list(
                """
                SELECT s.id, s.name, count(*) > 1 AS sliced
                FROM shardline.segment s JOIN shardline.partition p ON p.segment_id = s.id
                WHERE s.table_id = ? AND s.shard = ? AND EXISTS (
                    SELECT FROM pg_constraint WHERE conrelid = to_regclass(s.name) AND conname = ? AND NOT convalidated)
                GROUP BY s.id ORDER BY s.range_start
                """,
                row -> new Unfinished(row.number("id"), row.text("name"), row.flag("sliced")),
                table.id(),
                Segment.LOCAL,
                RelationDefinition.RANGE_CHECK);
    }

    /** The range check is made valid last, so that it also says whether the rest was done. */
    private static void finish(Pass pass, ManagedTable table, List<Unfinished> leaves) {
        Site site = pass.site();
        String key = table.shape().key().name();
        try (Sql sql = site.coordinator().connect()) {
            for (Unfinished leaf : leaves) {
                pass.checkCancelled();
                if (leaf.sliced() && !leadsAnIndex(sql, leaf.name(), key)) {
                    site.faults().run("index leaf", () -> index(sql, leaf, key));
                }
            }
            List<String> names = leaves.stream().map(Unfinished::name).toList();
            site.faults()
                    .run(
                            "validate range",
                            () -> CheckValidation.run(
                                    sql, names, RelationDefinition.RANGE_CHECK, pass::checkCancelled));
        }
    }

    /** Without an index, each slice would read the whole leaf. */
    private static void index(Sql sql, Unfinished leaf, String key) {
        String index = "shardline_slices_" + leaf.id();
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
