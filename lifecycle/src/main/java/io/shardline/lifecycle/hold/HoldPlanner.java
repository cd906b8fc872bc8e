package io.shardline.lifecycle.hold;

import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.JobPlanner;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.lifecycle.preparation.TablePreparer;
import io.shardline.table.ManagedTable;
import java.util.List;
import java.util.function.BiConsumer;

/** Plans one change to each table's holds. The change locks the table's catalog row, as expiry does. */
record HoldPlanner(Database coordinator, TablePreparer tables, JobRequest request, BiConsumer<Sql, ManagedTable> change)
        implements JobPlanner {
    private record ChangeHolds(int tableId) implements StepKey {}

    @Override
    public Plan plan(TablePolicy policy) {
        String name = request.job().label() + " " + policy.name() + " " + request.range();
        return tables.evenIfRefused(
                policy,
                (table, refusals) -> Plan.of(JobStep.once(new ChangeHolds(table.id()), name, () -> apply(table))),
                () -> Plan.NOTHING.followedBy(List.of(name)));
    }

    private void apply(ManagedTable table) {
        coordinator.atomically(sql -> {
            table.lockRow(sql);
            change.accept(sql, table);
        });
    }
}
