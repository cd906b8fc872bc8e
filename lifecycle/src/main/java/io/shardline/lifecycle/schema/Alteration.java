package io.shardline.lifecycle.schema;

import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.Redaction;
import io.shardline.catalog.ShardlineException;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.Trouble;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Locks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.layout.ForeignTables;
import io.shardline.lifecycle.step.Taken;
import io.shardline.lifecycle.table.Column;
import io.shardline.lifecycle.table.Definition;
import io.shardline.lifecycle.table.ManagedTable;
import io.shardline.lifecycle.table.Refusals;
import io.shardline.lifecycle.table.Shape;
import io.shardline.lifecycle.table.Shapes;
import io.shardline.lifecycle.table.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Changes a table's schema with no failed statement: shards first grow to suit both the old and the new root, then the
 * root changes, then shards drop what is left over. The statement stays in the catalog until the root has it.
 */
public record Alteration(Site site) {
    private static final int ATTEMPTS = 6;

    /** Throws what {@link #run} would refuse. */
    public void check(ManagedTable table, String statement) {
        site.coordinator().run(sql -> Rehearsal.of(sql, table, Change.parse(statement)));
    }

    /** Finishes a change that was interrupted, if there is one. */
    public void resume(int id) {
        try (Lease lease = Taken.orElse(site.leases().take("alteration of " + id))) {
            pending(id).ifPresent(statement -> {
                try {
                    apply(id, statement, lease);
                } catch (ShardlineException e) {
                    if (pending(id).isEmpty()) {
                        site.coordinator()
                                .run(sql -> Trouble.report(
                                        sql,
                                        troubleOf(id),
                                        "An interrupted change was given up: " + statement + ": "
                                                + Redaction.messageOf(e)));
                    }
                    throw e;
                }
            });
        }
    }

    /** When this returns, the root has changed; {@link Follower#finish} does the rest. */
    public void run(int id, String statement) {
        try (Lease lease = Taken.orElse(site.leases().take("alteration of " + id))) {
            pending(id).filter(earlier -> !earlier.equals(statement)).ifPresent(earlier -> apply(id, earlier, lease));
            // The tries stay under one lease, or another node might finish the change and we would make it twice.
            for (int attempt = 0; ; attempt++) {
                try {
                    apply(id, statement, lease);
                    return;
                } catch (ShardlineException e) {
                    if (!pending(id).equals(Optional.of(statement))) {
                        throw e;
                    }
                    if (e.kind() != Kind.BUSY || attempt == ATTEMPTS) {
                        throw new ShardlineException(
                                Kind.UNAVAILABLE,
                                "The change is not made yet: " + e.reason(),
                                "A running node makes it as soon as it can",
                                e);
                    }
                    Locks.backOff(attempt);
                }
            }
        }
    }

    private static String troubleOf(int id) {
        return "alteration of table " + id;
    }

    private Optional<String> pending(int id) {
        return site.coordinator().get(sql -> TableRow.byId(sql, id)).map(TableRow::pendingChange);
    }

    private void apply(int id, String statement, Lease lease) {
        Follower follower = new Follower(site);
        Change change = Change.parse(statement);
        ManagedTable start = follower.catchUpWhole(id);
        try {
            Rehearsal rehearsal = site.faults()
                    .around(
                            "plan change",
                            () -> site.locks().briefly(site.coordinator(), sql -> {
                                start.pin(sql);
                                lease.fence(sql);
                                // From the root's own shape, since an earlier try may have left the shards grown.
                                ManagedTable plain = Shapes.record(sql, start, Shapes.byAttnum(start.shape()));
                                Rehearsal found = Rehearsal.of(sql, plain, change);
                                sql.execute(
                                        "UPDATE shardline.managed_table SET pending_change = ?, last_column_id = greatest(last_column_id, ?) WHERE id = ?",
                                        statement,
                                        found.after().columns().stream()
                                                .mapToInt(Column::id)
                                                .max()
                                                .orElseThrow(),
                                        id);
                                Shapes.save(sql, plain, found.between());
                                return found;
                            }));
            ManagedTable between = site.coordinator().get(sql -> ManagedTable.byId(sql, id));
            // Before, so that a rule that cannot hold never refuses a row; after, for rows that came meanwhile.
            prove(between, rehearsal);
            if (!follower.catchUpWhole(id).shape().equals(rehearsal.between())) {
                throw start.changed();
            }
            prove(between, rehearsal);
            if (change.type() == Change.Type.CREATE_INDEX) {
                indexLocalTables(between, rehearsal);
            }
            site.faults()
                    .run(
                            "change root",
                            () -> site.locks().change(site.coordinator(), sql -> {
                                lease.fence(sql);
                                changeRoot(sql, between, rehearsal, change);
                            }));
        } catch (ShardlineException e) {
            if (e.kind() != Kind.BUSY && e.kind() != Kind.UNAVAILABLE) {
                giveUp(id, lease);
            }
            throw e;
        }
    }

    private void prove(ManagedTable table, Rehearsal rehearsal) {
        for (Shape.Rule rule : rehearsal.after().unproven()) {
            if (new Rules(site)
                    .isBroken(
                            rehearsal.rowsAfter(table),
                            Rules.violation(rehearsal.after(), rehearsal.local().checks(), rule))) {
                throw Kind.REFUSED.error(
                        "Rows of " + table.name() + " break " + Rules.describe(rehearsal.after(), rule),
                        "Correct them first; archived ones need a restore");
            }
        }
    }

    /** The root's CREATE INDEX then only has to attach these. */
    private void indexLocalTables(ManagedTable table, Rehearsal rehearsal) {
        try (Sql session = site.coordinator().connect()) {
            List<Definition.Index> added = new ArrayList<>(rehearsal.local().indexes());
            added.removeAll(Definition.of(session, table.template()).indexes());
            added.forEach(index -> LocalIndexes.build(session, table, index));
        }
    }

    private static void changeRoot(Sql transaction, ManagedTable table, Rehearsal rehearsal, Change change) {
        table.pin(transaction);
        transaction.execute("LOCK TABLE ONLY " + table.name() + " IN ACCESS EXCLUSIVE MODE");
        Template.unguard(transaction, table);
        change.runOn(transaction, table.name());
        Template.guard(transaction, table);
        Refusals.check(transaction, table.row().root(), table.name());
        ManagedTable changed = Shapes.record(
                transaction,
                table,
                field -> Shapes.byAttnum(table.shape())
                        .apply(field)
                        .or(() -> rehearsal.after().named(field.name())));
        Shapes.proven(transaction, changed);
        Trouble.clear(transaction, troubleOf(table.id()));
        ForeignTables.missingPins(transaction, changed).forEach(transaction::execute);
        transaction.execute("UPDATE shardline.managed_table SET pending_change = NULL WHERE id = ?", table.id());
    }

    private void giveUp(int id, Lease lease) {
        site.locks().change(site.coordinator(), sql -> {
            lease.fence(sql);
            if (sql.execute(
                            "UPDATE shardline.managed_table SET pending_change = NULL WHERE id = ? AND pending_change IS NOT NULL",
                            id)
                    == 1) {
                ManagedTable table = ManagedTable.byId(sql, id);
                sql.execute("LOCK TABLE ONLY " + table.name() + " IN ACCESS SHARE MODE");
                Shapes.record(sql, table, Shapes.byAttnum(table.shape()));
            }
        });
        new Follower(site).catchUp(site.coordinator().get(sql -> ManagedTable.byId(sql, id)));
    }
}
