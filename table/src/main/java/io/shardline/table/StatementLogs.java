package io.shardline.table;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.shardline.catalog.sql.Sql;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/**
 * A server's record of which tables a statement of the coordinator wrote to, and when. The root's triggers read it to
 * learn whether a scan saw the statement's own changes. A shard keeps it in settings of the transaction, and the gateway
 * in memory.
 */
public final class StatementLogs {
    /** The log's name on each server. */
    public static final String NAME = "statement_log";

    private StatementLogs() {}

    /** The statements that make a shard table write to the log. The first table on a shard also makes the log. */
    public static String triggersFor(Sql onShard, String schema, String table) {
        if (!onShard.test("SELECT to_regclass(?) IS NOT NULL", schema + "." + NAME)) {
            onShard.execute("SELECT pg_advisory_xact_lock(hashtext('shardline statement log')); "
                    + script().replace("${schema}", schema));
        }
        // An UPDATE or DELETE is sent to every partition that may have a match, so only a changed row is a write.
        return """
                CREATE OR REPLACE TRIGGER log_insert AFTER INSERT ON %1$s EXECUTE FUNCTION %2$s.log_write();
                CREATE OR REPLACE TRIGGER log_scan BEFORE UPDATE OR DELETE ON %1$s EXECUTE FUNCTION %2$s.log_write();
                CREATE OR REPLACE TRIGGER log_change AFTER UPDATE OR DELETE ON %1$s FOR EACH ROW
                WHEN (strpos(current_setting('shardline.written', true), %3$s) > 0 IS NOT TRUE) EXECUTE FUNCTION %2$s.log_write()
                """.formatted(table, schema, literal(table.substring(schema.length() + 1)));
    }

    /** Creates the foreign table through which the coordinator reads a server's log. The caller has pinned the table. */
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

    private static String script() {
        try (InputStream in = requireNonNull(StatementLogs.class.getResourceAsStream("statement_log.sql"))) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String prefix(ManagedTable table) {
        return table.row().prefix() + "_log_";
    }
}
