package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.sql.Sql;
import io.shardline.table.ManagedTable;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Proves that every row of some tables is within a range, without ever refusing a write. Each table gets
 * {@code CHECK (within OR trip())}, where {@code trip} advances a sequence and is true. If the sequence has not moved
 * once the checks are valid and the tables locked, {@code trip} may as well be false, and then the check is what lets
 * ATTACH skip its scan. A tripwire that a crash leaves behind is harmless.
 *
 * <p>A leaf that has both its bounds cannot hold another row, and gets a plain check. The leaf whose end is still to be
 * chosen calls its {@link LatestKey} in place of {@code trip}.
 */
record RangeTripwire(String name) {

    static final String PREFIX = "shardline_adopting_";

    private static final String END = "_end";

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
                UNION SELECT proname FROM pg_proc WHERE pronamespace = to_regnamespace(?) AND starts_with(proname, ?) AND pronargs = 0
                """,
                row -> new RangeTripwire(row.text("name")),
                table.oids(),
                PREFIX,
                ManagedTable.DATA,
                PREFIX + table.oid() + "_");
    }

    /** Tells this attempt from all others. */
    String id() {
        return name.substring(PREFIX.length());
    }

    LatestKey latestKey() {
        return new LatestKey(name + END);
    }

    void create(Sql transaction, AdoptionSurvey survey) {
        transaction.execute("""
                CREATE SEQUENCE IF NOT EXISTS %1$s;
                CREATE OR REPLACE FUNCTION %1$s() RETURNS boolean LANGUAGE sql SECURITY DEFINER
                RETURN pg_catalog.nextval('%1$s') > 0;
                GRANT EXECUTE ON FUNCTION %1$s() TO PUBLIC
                """.formatted(qualified()));
        survey.growing()
                .ifPresent(leaf -> latestKey()
                        .create(
                                transaction,
                                requireNonNull(survey.key()),
                                AdoptionSurvey.roomAfter(leaf),
                                qualified() + "()"));
    }

    /**
     * Adds the check to all leaves at once, since each commit makes every prepared statement on the table plan again.
     * Returns when the pause began.
     */
    long lay(Sql transaction, AdoptionSurvey survey) {
        long paused = survey.table().lockRoot(transaction, survey.table().parts());
        if (transaction.test("SELECT NOT EXISTS (SELECT FROM pg_constraint WHERE conname = ?)", name)) {
            transaction.execute(survey.leaves().stream()
                    .map(leaf -> "ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s) NOT VALID"
                            .formatted(leaf.name(), ident(name), conditionFor(leaf, survey)))
                    .collect(joining("; ")));
        }
        return paused;
    }

    private String conditionFor(LeafTable leaf, AdoptionSurvey survey) {
        AdoptionSurvey.Key key = requireNonNull(survey.key());
        if (leaf.isBounded()) {
            return key.within(leaf.range());
        }
        boolean grows = survey.growing().filter(leaf::equals).isPresent();
        return key.within(leaf.range()) + " OR " + (grows ? latestKey().call(key) : qualified() + "()");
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

    /** Drops the functions and the sequences. No check may call them any more. */
    void drop(Sql transaction) {
        latestKey().drop(transaction);
        transaction.execute("DROP FUNCTION IF EXISTS %1$s(); DROP SEQUENCE IF EXISTS %1$s".formatted(qualified()));
    }

    /** Takes the check off every table that has it. */
    void lift(Sql transaction, AdoptedTable table) {
        List<String> lifts = transaction.texts(
                "SELECT format('ALTER TABLE %s %s', conrelid::regclass, ?::text) FROM pg_constraint WHERE conname = ?",
                dropClause(), name);
        if (!lifts.isEmpty()) {
            table.lockRoot(transaction, table.parts());
            transaction.execute(String.join("; ", lifts));
        }
    }

    /** A leftover's name comes from the user's table, so it is quoted. */
    private String qualified() {
        return ManagedTable.DATA + "." + ident(name);
    }
}
