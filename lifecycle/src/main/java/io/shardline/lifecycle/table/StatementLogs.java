package io.shardline.lifecycle.table;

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

    private static final String ON_SHARD = """
            CREATE OR REPLACE FUNCTION %1$s.log_write() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE
                log text := coalesce(pg_catalog.current_setting('shardline.written', true), '');
            BEGIN
                IF TG_WHEN = 'AFTER' AND pg_catalog.strpos(log, TG_TABLE_NAME) = 0 THEN
                    log := pg_catalog.set_config('shardline.written', pg_catalog.concat(
                        log, TG_TABLE_NAME, ' ', pg_catalog.date_part('epoch', pg_catalog.clock_timestamp()), ','), true);
                -- An UPDATE or DELETE that was sent whole scans the table with no cursor. The time 0 stands for that.
                ELSIF TG_WHEN = 'BEFORE' AND pg_catalog.strpos(log, TG_TABLE_NAME) > 0
                      AND pg_catalog.strpos(log, TG_TABLE_NAME || ' 0,') = 0
                      AND pg_catalog.strpos(pg_catalog.current_query(), 'WHERE ctid = $1') = 0 THEN
                    log := pg_catalog.set_config('shardline.written', log || TG_TABLE_NAME || ' 0,', true);
                END IF;
                RETURN NULL;
            END $$;
            CREATE OR REPLACE FUNCTION %1$s.answer_from_log(question text)
            RETURNS TABLE (remote_name text, overtaken boolean, opened integer) LANGUAGE plpgsql STABLE AS $$
            DECLARE
                log     text := current_setting('shardline.written', true);
                outside text := current_setting('shardline.written_outside', true);
                began   timestamptz := nullif(current_setting('shardline.began', true), '');
            BEGIN
                IF question LIKE 'begin%%' THEN
                    PERFORM set_config('shardline.written', '', true), set_config('shardline.began', clock_timestamp()::text, true),
                            set_config('shardline.written_outside', (
                                SELECT string_agg(name || ' ' || first || ',', '') FROM (
                                    SELECT split_part(entry, ' ', 1), min(split_part(entry, ' ', 2)::numeric)
                                    FROM string_to_table(concat(outside, log), ',') entry
                                    WHERE entry <> '' AND question <> 'begin' GROUP BY 1) tables (name, first)), true);
                    RETURN;
                END IF;
                RETURN QUERY
                SELECT name, bool_or(first = 0 OR extract(epoch FROM creation_time) > first IS TRUE),
                       count(*) FILTER (WHERE creation_time < began)::integer
                FROM (SELECT split_part(entry, ' ', 1), min(split_part(entry, ' ', 2)::numeric)
                      FROM string_to_table(concat(CASE question WHEN 'end' THEN outside END, log), ',') entry
                      WHERE entry <> '' GROUP BY 1) tables (name, first)
                LEFT JOIN (SELECT statement, creation_time FROM pg_cursors) c ON strpos(statement, name) > 0 GROUP BY 1;
            END $$;
            CREATE OR REPLACE VIEW %1$s.%2$s AS
            SELECT question, answer.* FROM unnest(ARRAY['begin', 'begin nested', 'end', 'end nested']) question,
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
                CREATE FOREIGN TABLE IF NOT EXISTS %s.%s%s (question text, remote_name text, overtaken boolean, opened integer)
                SERVER %s OPTIONS (schema_name %s, table_name '%s', use_remote_estimate 'false', updatable 'false')
                """.formatted(
                ManagedTable.DATA, prefix(table), Digest.of(server), ident(server), literal(remoteSchema), NAME));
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
