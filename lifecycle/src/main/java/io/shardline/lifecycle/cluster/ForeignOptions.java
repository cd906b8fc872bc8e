package io.shardline.lifecycle.cluster;

import static io.shardline.catalog.sql.Quote.ident;
import static io.shardline.catalog.sql.Quote.literal;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.shardline.catalog.sql.Sql;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.archive.ArchiveRun;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads and writes the options of a foreign server and of its user mapping. */
final class ForeignOptions {
    /**
     * A host that has gone silent must fail a query soon, and not hang it. The application name tells a server which
     * session of the coordinator a connection works for.
     */
    static final Map<String, String> COMMON = Map.of(
            "application_name",
            "shardline_fdw %c",
            "connect_timeout",
            "2",
            "tcp_user_timeout",
            "4000",
            "keepalives_idle",
            "2",
            "keepalives_interval",
            "1",
            "keepalives_count",
            "3",
            "batch_size",
            "100",
            "fdw_tuple_cost",
            "0.05");

    private ForeignOptions() {}

    static long serverVersion(Sql sql) {
        return sql.number("SELECT current_setting('server_version_num')");
    }

    /** Makes nodes take turns, until the transaction ends. */
    static void lock(Sql transaction) {
        transaction.execute(
                "SET LOCAL idle_in_transaction_session_timeout = '3s'; SELECT pg_advisory_xact_lock(hashtext('shardline servers'))");
    }

    static Map<String, String> ofServer(Sql sql, String server) {
        return read(sql, "pg_foreign_server, pg_options_to_table(srvoptions) WHERE srvname = ?", server);
    }

    static Map<String, String> ofLogin(Sql sql, String server) {
        return read(sql, "pg_user_mappings, pg_options_to_table(umoptions) WHERE srvname = ? AND umuser = 0", server);
    }

    /** Throws if postgres_fdw would refuse these options on a server, as it does a password. */
    static void validate(Sql sql, String subject, Map<String, String> options) {
        String validator =
                sql.text("SELECT fdwvalidator::regproc FROM pg_foreign_data_wrapper WHERE fdwname = 'postgres_fdw'");
        options.forEach((name, value) -> {
            if (name.contains("password")) {
                throw Kind.BAD_INPUT.error(
                        "The server-options of " + subject + " hold " + name + ", which every role could read",
                        "Take it out");
            }
            try {
                sql.execute(
                        "SELECT " + validator + "(ARRAY[?::text], 'pg_foreign_server'::regclass::oid)",
                        name + "=" + value);
            } catch (DatabaseException e) {
                throw e.kind() == Kind.UNAVAILABLE
                        ? e
                        : Kind.BAD_INPUT.error(
                                "postgres_fdw refuses " + name + " in the server-options of " + subject + ": "
                                        + e.reason(),
                                "Correct it");
            }
        });
    }

    /** Changes only what differs, because any change makes every session reconnect and plan again. */
    static void setServer(Sql sql, String server, Map<String, String> wanted) {
        Map<String, String> present = ofServer(sql, server);
        List<String> changes = new ArrayList<>();
        present.keySet().stream()
                .filter(name -> !wanted.containsKey(name))
                .forEach(name -> changes.add("DROP " + ident(name)));
        wanted.forEach((name, value) -> {
            if (!value.equals(present.get(name))) {
                changes.add(assignment(name, value, present));
            }
        });
        if (!changes.isEmpty()) {
            sql.execute("ALTER SERVER " + ident(server) + " OPTIONS (" + String.join(", ", changes) + ")");
        }
    }

    /** For PUBLIC, so that grants on the root are all that a role needs. Secrets stay out of the statement's text. */
    static void setLogin(Sql transaction, String server, Map<String, String> login) {
        if (!transaction.test("SELECT true FROM pg_user_mappings WHERE srvname = ? AND umuser = 0", server)) {
            createMapping(transaction, server);
        }
        Map<String, String> present = ofLogin(transaction, server);
        String changes = login.entrySet().stream()
                .map(option -> assignment(option.getKey(), option.getValue(), present))
                .collect(joining(", "));
        transaction.execute(
                "SELECT set_config('shardline.secret', ?, true)",
                "ALTER USER MAPPING FOR PUBLIC SERVER " + ident(server) + " OPTIONS (" + changes + ")");
        transaction.execute("""
                DO $$ BEGIN
                    EXECUTE current_setting('shardline.secret');
                EXCEPTION WHEN OTHERS THEN
                    RAISE '%', SQLERRM USING ERRCODE = SQLSTATE;
                END $$
                """);
    }

    /**
     * postgres_fdw commits on its servers in the order of a hash table, whose key is the user mapping's OID and which
     * starts with 8 buckets. We draw OIDs until the gateway is alone in the first bucket. A COMMIT that finds its node
     * dead then fails before any shard has committed.
     */
    private static void createMapping(Sql transaction, String server) {
        String placed = server.equals(ArchiveRun.SERVER) ? "hashoid(umid) & 31 = 0" : "hashoid(umid) & 7 <> 0";
        do {
            transaction.execute(
                    "DROP USER MAPPING IF EXISTS FOR PUBLIC SERVER %1$s; CREATE USER MAPPING FOR PUBLIC SERVER %1$s"
                            .formatted(ident(server)));
        } while (!transaction.test(
                "SELECT " + placed + " FROM pg_user_mappings WHERE srvname = ? AND umuser = 0", server));
    }

    private static String assignment(String name, String value, Map<String, String> present) {
        return (present.containsKey(name) ? "SET " : "ADD ") + ident(name) + " " + literal(value);
    }

    private static Map<String, String> read(Sql sql, String source, String server) {
        return sql
                .list(
                        "SELECT option_name, option_value FROM " + source,
                        row -> Map.entry(row.text("option_name"), row.text("option_value")),
                        server)
                .stream()
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    }
}
