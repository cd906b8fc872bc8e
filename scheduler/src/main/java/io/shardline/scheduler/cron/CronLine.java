package io.shardline.scheduler.cron;

import java.time.Instant;
import java.time.ZoneId;
import java.util.Optional;

/**
 * One line of the crontab.
 *
 * @param table a table's name, or {@link #ALL_TABLES}
 */
public record CronLine(String schedule, ZoneId zone, String job, String table) {
    public static final String ALL_TABLES = "*";

    Optional<Instant> next(Instant after) {
        return Schedule.parse(schedule, zone).next(after);
    }

    /** The reverse of {@link #key}. */
    static CronLine ofKey(String key) {
        String[] parts = key.split(" \\| ", 4);
        return new CronLine(parts[0], ZoneId.of(parts[1]), parts[2], parts[3]);
    }

    /** The whole line, as the name of its Quartz job. A changed line is thus a new job. */
    public String key() {
        return String.join(" | ", schedule, zone.getId(), job, table);
    }
}
