package io.shardline.lifecycle.month;

import io.shardline.catalog.Block;
import io.shardline.catalog.FormatGate;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.policy.CollapsePlanner;
import io.shardline.lifecycle.policy.CollapsePlanner.Collapse;
import io.shardline.lifecycle.relocation.RelocationScope;
import io.shardline.lifecycle.rewrite.BlockChanger;
import io.shardline.table.ManagedTable;
import io.shardline.table.layout.BlockLayout;
import io.shardline.table.layout.BlockRelations;
import io.shardline.table.layout.BlockTree;
import java.util.List;

/**
 * Plans the steps that make one block of each month that has ended and is all archived. A step needs no lease, because it
 * plans again once it has pinned the table.
 */
public record MonthPlanner(Database coordinator, DurableSteps steps, BlockChanger blocks) {
    private record CollapseKey(int tableId, Collapse collapse) implements StepKey {}

    public List<JobStep> steps(RelocationScope scope) {
        TimeRange asked = scope.run().request().range();
        return coordinator.get(sql -> due(sql, scope)).stream()
                .filter(collapse -> collapse.range().overlaps(asked))
                .map(collapse -> step(scope, collapse))
                .toList();
    }

    private static List<Collapse> due(Sql sql, RelocationScope scope) {
        ManagedTable table = scope.table();
        List<Collapse> due = new CollapsePlanner(
                        scope.policy().interval(),
                        scope.run().now(),
                        BlockTree.read(sql, table, TimeRange.ALL),
                        Block.withHotPartitions(sql, table.id()))
                .collapses();
        // A partition of the user's may lie between our blocks, and a block could not then span it.
        boolean mayRegroup = due.stream().anyMatch(Collapse::locksRoot)
                && FormatGate.isOpen(sql)
                && BlockRelations.ofTheUser(sql, table).isEmpty();
        return due.stream()
                .filter(collapse -> mayRegroup || !collapse.locksRoot())
                .toList();
    }

    private JobStep step(RelocationScope scope, Collapse collapse) {
        ManagedTable table = scope.table();
        StepKey key = new CollapseKey(table.id(), collapse);
        String subject = table.name() + " " + collapse.range();
        if (collapse.blocks().isEmpty()) {
            return JobStep.once(key, "give up the empty " + subject, () -> giveUp(scope, collapse));
        }
        return JobStep.onceWithRetries(key, (collapse.locksRoot() ? "regroup " : "collapse ") + subject, retries -> {
            blocks.merge(table, collapse.range(), retries, sql -> requireStillDue(sql, scope, collapse));
            scope.run().summary().count("blocks merged", collapse.blocks().size());
        });
    }

    /** A group whose blocks have all expired becomes a leaving block, which retention detaches like any other. */
    private void giveUp(RelocationScope scope, Collapse collapse) {
        ManagedTable table = scope.table();
        steps.change("give up month", coordinator, sql -> {
            table.pin(sql);
            requireStillDue(sql, scope, collapse);
            long id = BlockTree.read(sql, table, collapse.range())
                    .groupAround(collapse.range())
                    .orElseThrow()
                    .id();
            Block block = Block.replaceAllWithin(sql, table.id(), collapse.range(), id);
            BlockLayout.requireEmptyAndUnused(sql, table.relationOf(block));
            block.markLeaving(sql);
        });
    }

    private static void requireStillDue(Sql transaction, RelocationScope scope, Collapse collapse) {
        if (!due(transaction, scope).contains(collapse)) {
            throw BlockLayout.changing(scope.table(), collapse.range());
        }
    }
}
