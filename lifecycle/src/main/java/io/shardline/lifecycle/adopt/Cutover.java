package io.shardline.lifecycle.adopt;

import static java.util.Objects.requireNonNull;

import io.shardline.catalog.Block;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.SegmentPlace;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.DurableSteps;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.lifecycle.enrol.Enrolment;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.ManagedTable;
import io.shardline.table.RelationDefinition;
import io.shardline.table.layout.BlockLayout;
import java.time.Clock;
import java.time.Duration;
import java.util.List;

/** The one transaction in which a table becomes a managed one. It moves no row and reads none. */
record Cutover(DurableSteps steps, Clock clock, TablePolicy policy, AdoptionSurvey survey, RangeTripwire tripwire) {

    /** A leaf whose end we chose must still take new rows for this long after the cutover. */
    private static final Duration LEAST_HEADROOM = Duration.ofHours(1);

    /** Returns the value of {@link System#nanoTime} at which traffic began to wait. */
    long run(Sql transaction) {
        AdoptedTable table = survey.table();
        List<RelationDefinition.Index> keys = settle(transaction);

        long paused = System.nanoTime();
        transaction.execute("SET LOCAL statement_timeout = '5s'");
        if (!table.partitioned()) {
            NewRoot.lockViews(transaction, table);
        }
        transaction.execute("LOCK TABLE " + table.name() + " IN ACCESS EXCLUSIVE MODE");
        TableLocks.stopWaiting(transaction);
        AdoptionSurvey.refuse(
                table,
                table.partitioned()
                        ? AdoptionBlockers.ofDefault(transaction, table)
                        : AdoptionBlockers.ofPlain(transaction, table));
        requireInRange(transaction);
        tripwire.harden(transaction);

        long root = table.partitioned()
                ? emptyRoot(transaction)
                : new NewRoot(transaction, table, key().name(), tripwire).create();
        ownSequences(transaction, root);
        ManagedTable managed = Enrolment.enrol(transaction, root, policy, keys);
        LeafTable.inBlocks(survey.leaves(), clock.instant())
                .forEach((range, leaves) -> attach(transaction, managed, range, leaves));
        tripwire.drop(transaction);
        steps.reach("inside cutover");
        return paused;
    }

    void requireInRange(Sql sql) {
        if (tripwire.isTripped(sql)) {
            throw Kind.REFUSED.error(
                    "A row outside the planned range was written to "
                            + survey.table().name() + " during the adoption",
                    "Run adopt again, which plans for that row or says why it cannot");
        }
    }

    /** Keeps other DDL and autovacuum out, and checks all that can be checked while traffic runs. Returns the keys. */
    private List<RelationDefinition.Index> settle(Sql transaction) {
        AdoptedTable table = survey.table();
        TableLocks.displaceVacuum(transaction, table.name());
        if (!table.equals(AdoptedTable.of(transaction, policy))) {
            throw changed();
        }
        TableLocks.displaceVacuum(transaction, table.partNames());
        if (!RangeTripwire.on(transaction, table).equals(List.of(tripwire))
                || !tripwire.isValidOn(transaction, survey.leaves(), key().name())) {
            throw changed();
        }
        if (survey.leaves().stream()
                .anyMatch(leaf ->
                        leaf.openEnd() && leaf.range().endedBy(clock.instant().plus(LEAST_HEADROOM)))) {
            throw Kind.REFUSED.error(
                    "The adoption of " + table.name() + " took so long that new rows would soon find no partition",
                    "Run adopt again");
        }
        AdoptionSurvey.refuse(table, AdoptionBlockers.of(transaction, table, survey.moveKeys()));
        return survey.keyDefinitions(transaction).stream()
                .map(RelationDefinition.Index::parse)
                .distinct()
                .toList();
    }

    /** Detaches the partitions, then drops the root's keys. In the other order the partitions would lose their keys too. */
    private long emptyRoot(Sql transaction) {
        AdoptedTable table = survey.table();
        table.partNames()
                .forEach(part -> transaction.execute("ALTER TABLE " + table.name() + " DETACH PARTITION " + part));
        transaction.texts("""
                        SELECT CASE WHEN conname IS NULL THEN format('DROP INDEX %s', indexrelid::regclass)
                                    ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', indrelid::regclass, conname) END
                        FROM pg_index LEFT JOIN pg_constraint ON conindid = indexrelid AND conrelid = indrelid
                        WHERE indrelid = ?::oid AND indisunique
                        """, table.oid()).forEach(transaction::execute);
        return table.oid();
    }

    /** A serial column's sequence must not belong to a leaf, which is dropped once it is archived. */
    private void ownSequences(Sql transaction, long root) {
        transaction
                .texts(
                        """
                        SELECT format('ALTER SEQUENCE %s OWNED BY %s', s.oid::regclass,
                                      CASE WHEN (s.relnamespace, s.relowner) = (root.relnamespace, root.relowner)
                                           THEN format('%s.%I', root.oid::regclass, attname) ELSE 'NONE' END)
                        FROM pg_class root, pg_depend JOIN pg_class s ON classid = 'pg_class'::regclass AND s.oid = objid
                        JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
                        WHERE root.oid = ?::oid AND s.relkind = 'S' AND deptype = 'a'
                          AND refclassid = 'pg_class'::regclass AND refobjid = ANY (?::oid[])
                        """,
                        root, survey.leaves().stream().mapToLong(LeafTable::oid).toArray())
                .forEach(transaction::execute);
    }

    private void attach(Sql transaction, ManagedTable managed, TimeRange range, List<LeafTable> leaves) {
        Block block = BlockLayout.ensureBlock(transaction, managed, range);
        StringBuilder checks = new StringBuilder();
        for (LeafTable leaf : leaves) {
            String name = survey.table().partitioned()
                    ? leaf.name()
                    : transaction.text("SELECT ?::oid::regclass", leaf.oid());
            Segment segment = Segments.intend(
                    transaction,
                    managed.row(),
                    leaf.range(),
                    new SegmentPlace.OnShard(Segment.LOCAL),
                    name,
                    0,
                    Duration.ZERO);
            leaf.slices().forEach(slice -> Partitions.add(transaction, block, slice, segment, false, null));
            checks.append("ALTER TABLE %s %s, ADD CONSTRAINT %s CHECK (%s) NOT VALID;"
                    .formatted(
                            name, tripwire.dropClause(), RelationDefinition.RANGE_CHECK, key().within(leaf.range())));
        }
        new BlockLayout(transaction, managed, block).apply();
        transaction.execute(checks.toString());
    }

    private AdoptionSurvey.Key key() {
        return requireNonNull(survey.key());
    }

    private ShardlineException changed() {
        return Kind.REFUSED.error(
                "The table " + survey.table().name() + " or its partitions changed during the adoption",
                "Stop whatever else creates its partitions or adopts it, and run adopt again");
    }
}
