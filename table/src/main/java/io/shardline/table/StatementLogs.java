package io.shardline.table;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;

import io.shardline.catalog.sql.Sql;

/**
 * A server's record of which tables a statement of the coordinator wrote to, and when. The root's triggers read it to
 * learn whether a scan saw the statement's own changes. A shard keeps it in settings of the transaction, and the gateway
 * in memory.
 */
public final class StatementLogs {
    /** The log's name on each server. */
    public static final String NAME = "statement_log";

    /**
     * An entry is a table's name and the time of its first write. A second entry says 'Infinity' for a further write, or
     * 0 for an UPDATE or DELETE that was sent whole after the first, and so scanned the table with no cursor.
     */
    private static final String ON_SHARD = """
            CREATE OR REPLACE FUNCTION %1$s.log_write() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE
                log   text;
                entry text;
            BEGIN
                -- Each expression is set up anew in each transaction, so a plain insert meets only this one.
                IF TG_WHEN = 'AFTER' AND pg_catalog.current_setting('shardline.written', true) = '' AND pg_catalog.set_config(
                    'shardline.written', pg_catalog.concat(TG_TABLE_NAME, ' ', pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()), ','), true) <> ''
                THEN
                    RETURN NULL;
                END IF;
                log := coalesce(pg_catalog.current_setting('shardline.written', true), '');
                IF pg_catalog.strpos(log, TG_TABLE_NAME) = 0 THEN
                    entry := CASE TG_WHEN WHEN 'AFTER' THEN pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()) END;
                ELSIF TG_LEVEL = 'STATEMENT' THEN
                    entry := CASE WHEN TG_OP = 'INSERT' OR pg_catalog.strpos(pg_catalog.current_query(), 'WHERE ctid = $1') > 0
                                  THEN 'Infinity' ELSE '0' END;
                END IF;
                entry := TG_TABLE_NAME || ' ' || entry || ',';
                IF pg_catalog.strpos(log, entry) = 0 THEN
                    log := pg_catalog.set_config('shardline.written', log || entry, true);
                END IF;
                RETURN NULL;
            END $$;
            CREATE OR REPLACE FUNCTION %1$s.read_log(log text) RETURNS TABLE (name text, first float8, again boolean) LANGUAGE sql AS $$
                SELECT split_part(entry, ' ', 1), min(split_part(entry, ' ', 2)::float8), count(*) > 1
                FROM string_to_table(log, ',') entry WHERE entry <> '' GROUP BY 1
            $$;
            CREATE OR REPLACE FUNCTION %1$s.answer_from_log(question text)
            RETURNS TABLE (remote_name text, overtaken boolean, opened integer, writes integer) LANGUAGE plpgsql STABLE AS $$
            DECLARE
                log   text := concat(CASE WHEN question IN ('begin nested', 'end') THEN current_setting('shardline.written_outside', true) END,
                                     current_setting('shardline.written', true));
                began timestamptz := nullif(current_setting('shardline.began', true), '');
            BEGIN
                IF question LIKE 'begin%%' THEN
                    PERFORM set_config('shardline.written', '', true), set_config('shardline.began', clock_timestamp()::text, true),
                            set_config('shardline.written_outside', (
                                SELECT string_agg(format('%%s %%s,%%1$s Infinity,', name, first), '')
                                FROM %1$s.read_log(log) WHERE question <> 'begin'), true);
                    RETURN;
                ELSIF question = 'wrote' THEN
                    RETURN QUERY SELECT '', false, 0, 0 WHERE pg_current_xact_id_if_assigned() IS NOT NULL;
                    RETURN;
                END IF;
                RETURN QUERY
                SELECT name, bool_or(first = 0 OR date_part('epoch', creation_time) > first IS TRUE),
                       count(*) FILTER (WHERE creation_time < began)::integer, 1 + bool_or(again)::integer
                FROM %1$s.read_log(log) LEFT JOIN (SELECT statement, creation_time FROM pg_cursors) c ON strpos(statement, name) > 0 GROUP BY 1;
            END $$;
            CREATE OR REPLACE VIEW %1$s.%2$s AS
            SELECT question, answer.* FROM unnest(ARRAY['begin', 'begin nested', 'end', 'end nested', 'wrote']) question,
                 %1$s.answer_from_log(question) answer
            """;

    private StatementLogs() {}

    /** The statements that make a shard table write to the log. The first table on a shard also makes the log. */
    public static String triggersFor(Sql onShard, String schema, String table) {
        if (!onShard.test("SELECT to_regclass(?) IS NOT NULL", schema + "." + NAME)) {
            onShard.execute("SELECT pg_advisory_xact_lock(hashtext('shardline statement log')); "
                    + ON_SHARD.formatted(schema, NAME));
        }
        // An UPDATE or DELETE is sent to every partition that may have a match, so only a changed row counts as a
        // write.
        return """
                CREATE OR REPLACE TRIGGER log_insert AFTER INSERT ON %1$s EXECUTE FUNCTION %2$s.log_write();
                CREATE OR REPLACE TRIGGER log_scan BEFORE UPDATE OR DELETE ON %1$s EXECUTE FUNCTION %2$s.log_write();
                CREATE OR REPLACE TRIGGER log_change AFTER UPDATE OR DELETE ON %1$s FOR EACH ROW
                WHEN (strpos(current_setting('shardline.written', true), %3$s) > 0 IS NOT TRUE) EXECUTE FUNCTION %2$s.log_write()
                """.formatted(table, schema, literal(table.substring(schema.length() + 1)));
    }

    /** Gives the coordinator its way to a server's log. The caller has pinned the table. */
    public static void createForeignTable(Sql transaction, ManagedTable table, String server, String remoteSchema) {
        transaction.execute("""
                CREATE FOREIGN TABLE IF NOT EXISTS %s.%s%s (question text, remote_name text, overtaken boolean, opened integer, writes integer)
                SERVER %s OPTIONS (schema_name %s, table_name '%s', use_remote_estimate 'false', updatable 'false')
                """.formatted(
                ManagedTable.DATA, prefix(table), NameDigest.of(server), ident(server), literal(remoteSchema), NAME));
    }

    public static void dropForeignTables(Sql transaction, ManagedTable table) {
        transaction
                .texts(
                        "SELECT oid::regclass FROM pg_class WHERE relnamespace = ?::regnamespace AND relkind = 'f' AND relname ~ ?",
                        ManagedTable.DATA,
                        "^" + prefix(table) + "[0-9a-f]{8}$")
                .forEach(log -> transaction.execute("DROP FOREIGN TABLE " + log));
    }

    private static String prefix(ManagedTable table) {
        return table.row().prefix() + "_log_";
    }
}
