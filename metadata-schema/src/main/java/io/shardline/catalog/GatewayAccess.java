package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the catalog knows about the coordinator's way in to the gateways: the password and the encryption. */
public final class GatewayAccess {
    private static final String PASSWORD = """
            SELECT option_value FROM pg_user_mappings, pg_options_to_table(umoptions)
            WHERE srvname = 'shardline_gateway' AND umuser = 0 AND option_name = 'password'
            """;

    private GatewayAccess() {}

    /** The password that the coordinator sends, if it has one. */
    public static Optional<String> password(Sql sql) {
        return sql.texts(PASSWORD).stream().findFirst();
    }

    /** The password, and for ten minutes the keys of the previous one, which a standby may still send. */
    public static List<String> secrets(Sql sql) {
        return sql.texts(PASSWORD + """
                UNION ALL
                SELECT previous_gateway_password FROM shardline.installation
                WHERE starts_with(previous_gateway_password, ?) AND rotated_at > now() - interval '10 minutes'
                """, ScramKeys.PREFIX);
    }

    public static void noteRotation(Sql transaction, @Nullable String previousPassword) {
        transaction.execute(
                """
                UPDATE shardline.installation
                SET gateway_password = CASE WHEN gateway_password IS NOT NULL THEN gen_random_uuid()::text END,
                    previous_gateway_password = ?, rotated_at = now()
                """,
                previousPassword == null ? null : ScramKeys.of(previousPassword).text());
    }

    public static void declareTls(Sql sql, String node, GatewayTls tls) {
        sql.execute(
                "UPDATE shardline.node SET gateway_tls = ? WHERE name = ? AND gateway_tls IS NULL", tls.name(), node);
    }

    /** How these nodes encrypt. */
    public static List<GatewayTls> tlsOf(Sql sql, List<NodeRow> nodes) {
        return sql.list(
                "SELECT coalesce(gateway_tls, 'UNDECLARED') AS tls FROM shardline.node WHERE name = ANY (?)",
                row -> GatewayTls.valueOf(row.text("tls")),
                (Object) nodes.stream().map(NodeRow::name).toArray(String[]::new));
    }

    public static void noteEncryption(Sql transaction) {
        transaction.execute("UPDATE shardline.installation SET encrypted_at = clock_timestamp()");
    }

    /** Whether the coordinator is told to connect without TLS, or was so lately that a login may be under way. */
    public static boolean usesPlaintext(Sql sql) {
        return sql.test("""
                SELECT 'sslmode=disable' = ANY (coalesce(srvoptions, '{}')) OR encrypted_at > now() - interval '2 seconds'
                FROM pg_foreign_server, shardline.installation WHERE srvname = 'shardline_gateway'
                """);
    }
}
