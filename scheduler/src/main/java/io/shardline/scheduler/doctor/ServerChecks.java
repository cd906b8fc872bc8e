package io.shardline.scheduler.doctor;

import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException.Kind;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;

/** What the coordinator and every shard must be like. */
record ServerChecks(DoctorReport report, String server, Sql sql, Clock clock) {
    private static final Duration SKEW = Duration.ofSeconds(5);

    /** Managed services refuse ALTER SYSTEM. */
    static String howToSet(String setting, Object value) {
        return "Set %s to %s in the server's parameter group, database flags or postgresql.conf"
                .formatted(setting, value);
    }

    void run() {
        report.check("version", this::version);
        report.check("clock", this::skew);
        report.check("durability", this::durability);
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
            throw Kind.REFUSED.error(server + " is a standby", "Point its url at the primary, or promote it");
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
                    howToSet(setting, "on")
                            + ", unless your provider keeps it off because its storage makes it needless");
        }
        return server + " syncs its writes";
    }
}
