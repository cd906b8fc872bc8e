package io.shardline.lifecycle.schema;

import io.shardline.catalog.LeaseTakenException;
import io.shardline.catalog.Leases.Lease;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.Trouble;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.Site;
import io.shardline.support.Redaction;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.Column;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.Shape;
import io.shardline.table.ShapeRecorder;
import io.shardline.table.TemplatePartition;
import io.shardline.table.UnsupportedFeatures;
import io.shardline.table.layout.ForeignTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Changes a table's schema with no failed statement: shards first grow to suit both the old and the new root, then the
 * root changes, then shards drop what is left over. The statement stays in the catalog until the root has it.
 */
public record SchemaChanger(Site site) {
    private static final int ATTEMPTS = 6;

    /** Throws what {@link #run} would refuse. */
    public void check(ManagedTable table, String statement) {
        site.coordinator().run(sql -> SchemaRehearsal.of(sql, table, SchemaStatement.parse(statement)));
    }

    /** Finishes a change that was interrupted, if there is one. */
    public void resume(int id) {
        try (Lease lease = LeaseTakenException.orElse(site.leases().take("alteration of " + id))) {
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

    /** When this returns, the root has changed; {@link SchemaFollower#finish} does the rest. */
    public void run(int id, String statement) {
        try (Lease lease = LeaseTakenException.orElse(site.leases().take("alteration of " + id))) {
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
                    TableLocks.backOff(attempt);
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
        SchemaFollower follower = new SchemaFollower(site);
        SchemaStatement change = SchemaStatement.parse(statement);
        ManagedTable start = follower.catchUpWhole(id);
        try {
            SchemaRehearsal rehearsal = site.faults()
                    .around(
                            "plan change",
                            () -> site.locks().briefly(site.coordinator(), sql -> {
                                start.pin(sql);
                                lease.fence(sql);
                                // From the root's own shape, since an earlier try may have left the shards grown.
                                ManagedTable plain =
                                        ShapeRecorder.record(sql, start, ShapeRecorder.byAttnum(start.shape()));
                                SchemaRehearsal found = SchemaRehearsal.of(sql, plain, change);
                                sql.execute(
                                        "UPDATE shardline.managed_table SET pending_change = ?, last_column_id = greatest(last_column_id, ?) WHERE id = ?",
                                        statement,
                                        found.after().columns().stream()
                                                .mapToInt(Column::id)
                                                .max()
                                                .orElseThrow(),
                                        id);
                                ShapeRecorder.save(sql, plain, found.between());
                                return found;
                            }));
            ManagedTable between = site.coordinator().get(sql -> ManagedTable.byId(sql, id));
            // Before, so that a rule that cannot hold never refuses a row; after, for rows that came meanwhile.
            prove(between, rehearsal);
            if (!follower.catchUpWhole(id).shape().equals(rehearsal.between())) {
                throw start.changed();
            }
            prove(between, rehearsal);
            if (change.type() == SchemaStatement.Type.CREATE_INDEX) {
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

    private void prove(ManagedTable table, SchemaRehearsal rehearsal) {
        for (Shape.Rule rule : rehearsal.after().unproven()) {
            if (new ConstraintValidator(site)
                    .isBroken(
                            rehearsal.rowsAfter(table),
                            ConstraintValidator.violation(
                                    rehearsal.after(), rehearsal.local().checks(), rule))) {
                throw Kind.REFUSED.error(
                        "Rows of " + table.name() + " break " + ConstraintValidator.describe(rehearsal.after(), rule),
                        "Correct them first; archived ones need a restore");
            }
        }
    }

    /** The root's CREATE INDEX then only has to attach these. */
    private void indexLocalTables(ManagedTable table, SchemaRehearsal rehearsal) {
        try (Sql session = site.coordinator().connect()) {
            List<RelationDefinition.Index> added =
                    new ArrayList<>(rehearsal.local().indexes());
            added.removeAll(RelationDefinition.of(session, table.template()).indexes());
            added.forEach(index -> LocalIndexes.build(session, table, index));
        }
    }

    private static void changeRoot(
            Sql transaction, ManagedTable table, SchemaRehearsal rehearsal, SchemaStatement change) {
        table.pin(transaction);
        transaction.execute("LOCK TABLE ONLY " + table.name() + " IN ACCESS EXCLUSIVE MODE");
        TemplatePartition.unguard(transaction, table);
        change.runOn(transaction, table.name());
        TemplatePartition.guard(transaction, table);
        UnsupportedFeatures.check(transaction, table.row().root(), table.name());
        ManagedTable changed = ShapeRecorder.record(
                transaction,
                table,
                field -> ShapeRecorder.byAttnum(table.shape())
                        .apply(field)
                        .or(() -> rehearsal.after().named(field.name())));
        ShapeRecorder.proven(transaction, changed);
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
                ShapeRecorder.record(sql, table, ShapeRecorder.byAttnum(table.shape()));
            }
        });
        new SchemaFollower(site).catchUp(site.coordinator().get(sql -> ManagedTable.byId(sql, id)));
    }
}
