package io.shardline.table;

import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.catalog.sql.Sql;

/**
 * What a root carries so that no statement on it goes silently wrong: statement triggers around each write, and a
 * statistics object whose expression the planner computes for each scan. The migrations hold the checks themselves. Each
 * table has its own two functions, because PL/pgSQL keeps a call on constants computed until the table changes.
 */
public final class RootGuards {
    /** The names of our triggers start with this. */
    public static final String TRIGGERS = "shardline_guard_";

    /** Every insert runs this twice, so the common cases leave first, and with no query. */
    private static final String ON_WRITE = """
            DECLARE
                stack text;
            BEGIN
                IF shardline.may_write_freely(%1$d, '%2$d'::pg_catalog.regclass)
                   AND pg_catalog.current_setting('transaction_isolation') <> 'serializable' THEN
                    IF pg_catalog.current_setting('shardline.has_scanned', true) IS NULL THEN
                        RETURN NULL;
                    END IF;
                ELSE
                    PERFORM shardline.note_serializable_write(TG_OP),
                        CASE WHEN NOT shardline.may_write_freely(%1$d, '%2$d'::pg_catalog.regclass) THEN shardline.admit_write(%1$d, TG_WHEN) END;
                END IF;
                IF TG_WHEN = 'AFTER' THEN
                    IF pg_catalog.current_setting('shardline.writes', true) <> '' THEN
                        PERFORM shardline.end_write(TG_RELID);
                    END IF;
                    RETURN NULL;
                END IF;
                GET DIAGNOSTICS stack = PG_CONTEXT;
                IF shardline.may_overlap(TG_OP, stack) THEN
                    PERFORM shardline.begin_write(TG_RELID, stack);
                END IF;
                RETURN NULL;
            END
            """;

    /** A setting that was once made stays known to its session, whatever is rolled back or reset. */
    private static final String ON_PLAN = """
            BEGIN
                IF pg_catalog.current_setting('shardline.has_scanned', true) IS NULL THEN
                    PERFORM pg_catalog.set_config('shardline.has_scanned', '', true);
                END IF;
                IF pg_catalog.current_query() ILIKE '%%tablesample%%' COLLATE "C" THEN
                    PERFORM shardline.refuse_samples(pg_catalog.current_query());
                END IF;
                RETURN shardline.rules_are_tested(%1$d, '%2$d'::pg_catalog.regclass)
                    OR shardline.distrust_rules(%1$d, '%2$d'::pg_catalog.regclass);
            END
            """;

    private RootGuards() {}

    /** Makes them, or makes them anew. Writes wait until the transaction ends. */
    public static void install(Sql transaction, ManagedTable table) {
        String root = table.name();
        long oid = transaction.number("SELECT ?::regclass::oid", root);
        transaction.execute("""
                CREATE OR REPLACE FUNCTION %2$s() RETURNS trigger LANGUAGE plpgsql AS %3$s;
                CREATE OR REPLACE FUNCTION %4$s() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS %5$s;
                GRANT EXECUTE ON FUNCTION %4$s TO PUBLIC;
                CREATE STATISTICS IF NOT EXISTS %4$s ON (%4$s()) FROM %1$s;
                CREATE OR REPLACE TRIGGER %6$sbefore BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s EXECUTE FUNCTION %2$s();
                CREATE OR REPLACE TRIGGER %6$safter AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s EXECUTE FUNCTION %2$s();
                ALTER TABLE ONLY %1$s ENABLE ALWAYS TRIGGER %6$sbefore, ENABLE ALWAYS TRIGGER %6$safter
                """.formatted(
                        root,
                        onWrite(table),
                        literal(ON_WRITE.formatted(table.id(), oid)),
                        onPlan(table),
                        literal(ON_PLAN.formatted(table.id(), oid)),
                        TRIGGERS));
    }

    /** False also in a restored dump, where the root has another oid. */
    public static boolean areInstalled(Sql sql, ManagedTable table) {
        return sql.test(
                """
                SELECT count(*) = 2 AND EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = ?::oid AND stxname = ?::name)
                FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE tgrelid = ?::oid AND tgenabled = 'A' AND prosrc = ?
                """,
                table.row().root(),
                onPlan(table).substring(ManagedTable.DATA.length() + 1),
                table.row().root(),
                ON_WRITE.formatted(table.id(), table.row().root()));
    }

    /** Also from any table that copied the statistics object with LIKE. */
    public static void remove(Sql transaction, ManagedTable table) {
        transaction.texts("""
                        SELECT format('DROP %s %s', CASE type WHEN 'trigger' THEN 'TRIGGER' ELSE 'STATISTICS' END, identity)
                        FROM pg_depend, pg_identify_object(classid, objid, 0)
                        WHERE refclassid = 'pg_proc'::regclass AND refobjid IN (to_regproc(?), to_regproc(?))
                          AND classid IN ('pg_trigger'::regclass, 'pg_statistic_ext'::regclass)
                        """, onWrite(table), onPlan(table)).forEach(transaction::execute);
        transaction.execute("DROP FUNCTION IF EXISTS " + onWrite(table) + ", " + onPlan(table));
        StatementLogs.dropForeignTables(transaction, table);
    }

    private static String onWrite(ManagedTable table) {
        return ManagedTable.DATA + "." + table.row().prefix() + "_guard_write";
    }

    private static String onPlan(ManagedTable table) {
        return ManagedTable.DATA + "." + table.row().prefix() + "_guard_plan";
    }
}
