package io.shardline.lifecycle.node;

import io.shardline.catalog.TableRow;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.cluster.CoordinatorIdentity;
import io.shardline.support.PeriodicTasks;
import io.shardline.table.ManagedTable;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Does background work on each managed table, including those that are no longer configured but are still in use. */
record ManagedTableLoop(Database coordinator, CoordinatorIdentity identity, PeriodicTasks tasks) {
    void every(Duration period, String name, Predicate<TableRow> due, Consumer<ManagedTable> work) {
        tasks.every(period, name, () -> once(due, work));
    }

    /** A failure on one table is logged, and does not stop the work on the others. */
    void once(Predicate<TableRow> due, Consumer<ManagedTable> work) {
        List<TableRow> rows = coordinator.get(TableRow::all).stream()
                .filter(row -> row.root() != 0 && due.test(row))
                .toList();
        if (!rows.isEmpty()) {
            identity.requireUnlessStoreIsDown();
        }
        rows.forEach(row -> tasks.logged(row.name(), () -> work.accept(ManagedTable.of(row))));
    }
}
