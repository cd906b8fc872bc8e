package io.shardline.lifecycle.adopt;

import static io.shardline.catalog.sql.Quote.ident;

import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.Locks;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.table.ManagedTable;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Proves that every row of some tables is within a range, without ever refusing a write. Each table gets
 * {@code CHECK (within OR trip())}, where {@code trip} advances a sequence and is true. If the sequence has not moved
 * once the checks are valid and the tables locked, {@code trip} may as well be false, and then the check is what lets
 * ATTACH skip its scan. One that a crash leaves behind harms nobody.
 */
record Tripwire(String name) {

    private static final String PREFIX = "shardline_adopting_";

    /** Names are never reused, so one adoption cannot silence another's wire. */
    static Tripwire fresh(Subject table) {
        return new Tripwire(PREFIX + table.oid() + "_"
                + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt()));
    }

    /** All that there are for this table, whole or not. */
    static List<Tripwire> on(Sql sql, Subject table) {
        return sql.list(
                """
                SELECT conname AS name FROM pg_constraint WHERE conrelid = ANY (?::oid[]) AND starts_with(conname, ?)
                UNION SELECT proname FROM pg_proc WHERE pronamespace = to_regnamespace(?) AND starts_with(proname, ?)
                """,
                row -> new Tripwire(row.text("name")),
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

    /** Can be repeated. */
    void lay(Sql transaction, Leaf leaf, String within) {
        if (!transaction.test(
                "SELECT true FROM pg_constraint WHERE conrelid = ?::oid AND conname = ?", leaf.oid(), name)) {
            Locks.displaceVacuum(transaction, leaf.name());
            transaction.execute("ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s OR %s()) NOT VALID"
                    .formatted(leaf.name(), ident(name), within, qualified()));
        }
    }

    /** Reads the whole table, under a lock that no query or write waits for. */
    void validate(Sql sql, Leaf leaf) {
        sql.execute("ALTER TABLE %s VALIDATE CONSTRAINT %s".formatted(leaf.name(), ident(name)));
    }

    boolean isValidOn(Sql sql, List<Leaf> leaves, String key) {
        return leaves.size()
                == sql.number("""
                        SELECT count(*) FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
                        WHERE conrelid = ANY (?::oid[]) AND conname = ? AND attname = ? AND convalidated
                        """, leaves.stream().mapToLong(Leaf::oid).toArray(), name, key);
    }

    boolean isTripped(Sql sql) {
        return sql.test("SELECT is_called FROM " + qualified());
    }

    /** Turns the checks into plain range checks. The caller removes them before it commits. */
    void harden(Sql transaction) {
        transaction.execute("CREATE OR REPLACE FUNCTION %s() RETURNS boolean LANGUAGE sql IMMUTABLE RETURN false"
                .formatted(qualified()));
    }

    /** The clause of ALTER TABLE that takes it off a table. */
    String dropClause() {
        return "DROP CONSTRAINT IF EXISTS " + ident(name);
    }

    /** Once no table has it. */
    void drop(Sql transaction) {
        transaction.execute("DROP FUNCTION IF EXISTS %1$s(); DROP SEQUENCE IF EXISTS %1$s".formatted(qualified()));
    }

    /** Takes it off one table at a time, and drops it. */
    void remove(Site site) {
        List<String> tables = site.coordinator()
                .get(sql -> sql.texts("SELECT conrelid::regclass FROM pg_constraint WHERE conname = ?", name));
        for (String table : tables) {
            site.faults()
                    .run(
                            "lift tripwire",
                            () -> site.locks().change(site.coordinator(), sql -> {
                                Locks.displaceVacuum(sql, table);
                                sql.execute("ALTER TABLE " + table + " " + dropClause());
                            }));
        }
        site.faults().run("drop tripwire", () -> site.locks().change(site.coordinator(), this::drop));
    }

    /** A leftover's name comes from the user's table, so it is quoted. */
    private String qualified() {
        return ManagedTable.DATA + "." + ident(name);
    }
}
