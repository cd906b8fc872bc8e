package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.TableLocks;
import io.shardline.table.ManagedTable;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Proves that every row of some tables is within a range, without ever refusing a write. Each table gets
 * {@code CHECK (within OR trip())}, where {@code trip} advances a sequence and is true. If the sequence has not moved
 * once the checks are valid and the tables locked, {@code trip} may as well be false, and then the check is what lets
 * ATTACH skip its scan. A tripwire that a crash leaves behind is harmless.
 */
record RangeTripwire(String name) {

    private static final String PREFIX = "shardline_adopting_";

    /** Names are never reused, so one adoption cannot reset another's tripwire. */
    static RangeTripwire fresh(AdoptedTable table) {
        return new RangeTripwire(PREFIX + table.oid() + "_"
                + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt()));
    }

    /** Finds this table's tripwires, including those of which only a part is left. */
    static List<RangeTripwire> on(Sql sql, AdoptedTable table) {
        return sql.list(
                """
                SELECT conname AS name FROM pg_constraint WHERE conrelid = ANY (?::oid[]) AND starts_with(conname, ?)
                UNION SELECT proname FROM pg_proc WHERE pronamespace = to_regnamespace(?) AND starts_with(proname, ?)
                """,
                row -> new RangeTripwire(row.text("name")),
                table.oids(),
                PREFIX,
                ManagedTable.DATA,
                PREFIX + table.oid() + "_");
    }

    void create(Sql transaction) {
        transaction.execute("""
                CREATE SEQUENCE IF NOT EXISTS %1$s;
                CREATE OR REPLACE FUNCTION %1$s() RETURNS boolean LANGUAGE sql SECURITY DEFINER
                RETURN pg_catalog.nextval('%1$s') > 0;
                GRANT EXECUTE ON FUNCTION %1$s() TO PUBLIC
                """.formatted(qualified()));
    }

    /** Adds the check to all leaves at once, since each commit makes every prepared statement on the table plan again. */
    void lay(Sql transaction, AdoptedTable table, List<LeafTable> leaves, AdoptionSurvey.Key key) {
        lock(transaction, table);
        if (transaction.test("SELECT NOT EXISTS (SELECT FROM pg_constraint WHERE conname = ?)", name)) {
            transaction.execute(leaves.stream()
                    .map(leaf -> "ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s OR %s()) NOT VALID"
                            .formatted(leaf.name(), ident(name), key.within(leaf.range()), qualified()))
                    .collect(joining("; ")));
        }
    }

    boolean isValidOn(Sql sql, List<LeafTable> leaves, String key) {
        return leaves.size()
                == sql.number("""
                        SELECT count(*) FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
                        WHERE conrelid = ANY (?::oid[]) AND conname = ? AND attname = ? AND convalidated
                        """, leaves.stream().mapToLong(LeafTable::oid).toArray(), name, key);
    }

    boolean isTripped(Sql sql) {
        return sql.test("SELECT is_called FROM " + qualified());
    }

    /** Turns the checks into plain range checks. The caller removes them before it commits. */
    void harden(Sql transaction) {
        transaction.execute("CREATE OR REPLACE FUNCTION %s() RETURNS boolean LANGUAGE sql IMMUTABLE RETURN false"
                .formatted(qualified()));
    }

    /** The clause of ALTER TABLE that takes the check off a table. */
    String dropClause() {
        return "DROP CONSTRAINT IF EXISTS " + ident(name);
    }

    /** Drops the function and the sequence. No table may have the check any more. */
    void drop(Sql transaction) {
        transaction.execute("DROP FUNCTION IF EXISTS %1$s(); DROP SEQUENCE IF EXISTS %1$s".formatted(qualified()));
    }

    /** Takes the check off every table that has it. */
    void lift(Sql transaction, AdoptedTable table) {
        List<String> lifts = transaction.texts(
                "SELECT format('ALTER TABLE %s %s', conrelid::regclass, ?::text) FROM pg_constraint WHERE conname = ?",
                dropClause(), name);
        if (!lifts.isEmpty()) {
            lock(transaction, table);
            transaction.execute(String.join("; ", lifts));
        }
    }

    /** Statements lock the table before its partitions, so they queue there and none meets us in a deadlock. */
    private static void lock(Sql transaction, AdoptedTable table) {
        TableLocks.displaceVacuum(transaction, table.partNames());
        transaction.execute("LOCK TABLE ONLY " + table.name() + " IN ACCESS EXCLUSIVE MODE");
        TableLocks.stopWaiting(transaction);
    }

    /** A leftover's name comes from the user's table, so it is quoted. */
    private String qualified() {
        return ManagedTable.DATA + "." + ident(name);
    }
}
