package io.shardline.scheduler.doctor;

import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.sql.Sql;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/** What the coordinator and every shard must be like. */
record ServerChecks(Report report, String server, Sql sql, Clock clock) {
    private static final Duration SKEW = Duration.ofSeconds(5);

    /** {@code connections} is how many more this server should be able to take. */
    void run(long connections) {
        report.check("version", this::version);
        report.check("clock", this::skew);
        report.check("durability", this::durability);
        report.check("connections", () -> connections(connections));
    }

    private String version() {
        long major = sql.number("SELECT current_setting('server_version_num')") / 10_000;
        String seen = server + " runs PostgreSQL " + sql.text("SHOW server_version");
        if (major < 15) {
            throw Kind.REFUSED.error(seen, "Upgrade it to 15 or later");
        }
        if (major > 18) {
            report.warn("version", seen + ", which this release was not tested with", "Use 15 to 18");
        }
        if (sql.test("SELECT pg_is_in_recovery()")) {
            throw Kind.REFUSED.error(
                    server + " is a standby", "Point its url at the primary, or run there: SELECT pg_promote()");
        }
        return seen;
    }

    private String skew() {
        Instant before = clock.instant();
        Instant theirs = sql.one("SELECT clock_timestamp() AS now", row -> row.time("now"));
        Duration apart = Duration.between(theirs.isBefore(before) ? before : clock.instant(), theirs)
                .abs();
        if (apart.compareTo(SKEW) > 0) {
            report.warn(
                    "clock",
                    "The clocks of %s and this host are %d s apart".formatted(server, apart.toSeconds()),
                    "Run on both hosts: timedatectl set-ntp true");
        }
        return server + " agrees with this host";
    }

    private String durability() {
        for (String setting : sql.texts(
                "SELECT name FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'")) {
            report.warn(
                    "durability",
                    server + " has " + setting + " off, so a power cut can lose or damage rows",
                    "ALTER SYSTEM SET " + setting + " = on; SELECT pg_reload_conf()");
        }
        return server + " syncs its writes";
    }

    private String connections(long wanted) {
        long limit = sql.number("SHOW max_connections");
        long free = limit
                - sql.number("SHOW superuser_reserved_connections")
                - sql.number("SELECT count(*) FROM pg_stat_activity WHERE datid IS NOT NULL");
        if (free < wanted) {
            report.warn(
                    "connections",
                    "%s has %d connections free, and may need %d".formatted(server, free, wanted),
                    "ALTER SYSTEM SET max_connections = %d, and restart it".formatted(limit + 2 * wanted - free));
        }
        long ofRole = sql.number("SELECT rolconnlimit FROM pg_roles WHERE rolname = current_user");
        if (ofRole >= 0 && ofRole < wanted) {
            report.warn(
                    "connections",
                    "Our role may open %d connections to %s, and may need %d".formatted(ofRole, server, wanted),
                    sql.text("SELECT format('ALTER ROLE %I CONNECTION LIMIT -1', current_user)"));
        }
        return server + " has " + free + " free";
    }
}
