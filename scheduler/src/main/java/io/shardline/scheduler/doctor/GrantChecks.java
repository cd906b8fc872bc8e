package io.shardline.scheduler.doctor;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.Migrations;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException.Kind;
import java.util.List;

/** What our role must be allowed on the coordinator, and what others should not be. */
record GrantChecks(DoctorReport report, Sql sql) {
    void run() {
        report.check("grants", () -> {
            Migrations.requireWrapper(sql);
            return "our role may create schemas and use postgres_fdw";
        });
        report.check("grants", this::temporaryTables);
        report.check("functions", this::functions);
        report.check("secrets", this::secrets);
    }

    private String temporaryTables() {
        if (!sql.test("SELECT has_database_privilege(current_database(), 'TEMPORARY')")) {
            throw Kind.REFUSED.error(
                    "Our role may not create temporary tables, which some queries on the archive and every rewrite need",
                    sql.text(
                            "SELECT format('As an administrator, run: GRANT TEMPORARY ON DATABASE %I TO %I', current_database(), current_user)"));
        }
        return "our role may create temporary tables";
    }

    private String functions() {
        String hidden = String.join(", ", CoordinatorStatus.hiddenSigns(sql));
        if (!hidden.isEmpty()) {
            report.warn(
                    "functions",
                    "The coordinator refuses " + hidden
                            + ", so a copy at the same address cannot be told from a restart",
                    "Where the service allows it, run: GRANT EXECUTE ON FUNCTION " + hidden + " TO "
                            + sql.text("SELECT quote_ident(current_user)"));
        }
        return "the coordinator shows all that tells it from a copy";
    }

    private String secrets() {
        List<String> readers = sql.texts("""
                SELECT quote_ident(rolname) FROM pg_roles
                WHERE rolcanlogin AND NOT rolsuper AND NOT rolcreaterole AND rolname <> current_user
                  AND pg_has_role(oid, 'pg_read_all_data', 'MEMBER') ORDER BY 1
                """);
        if (!readers.isEmpty()) {
            report.warn(
                    "secrets",
                    "Through pg_read_all_data, " + String.join(", ", readers)
                            + " can read the passwords of the shards and the gateway in pg_user_mapping",
                    "Give them SELECT on your schemas instead, or let only the coordinator and the nodes reach the shards and the gateway");
        }
        return "";
    }
}
