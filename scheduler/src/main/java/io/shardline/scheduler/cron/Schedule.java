package io.shardline.scheduler.cron;

import java.text.ParseException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.zone.ZoneOffsetTransition;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TimeZone;
import java.util.TreeSet;
import org.quartz.CronExpression;

/**
 * A cron expression in a zone. Quartz's own cron trigger drops firings at clock changes; here a time that is skipped
 * fires at the change, and a time that repeats fires once, or twice if the hour field begins with {@code *}.
 */
public final class Schedule {
    private static final Map<String, String> MACROS = Map.of(
            "@hourly", "0 * * * *",
            "@daily", "0 0 * * *",
            "@midnight", "0 0 * * *",
            "@weekly", "0 0 * * 0",
            "@monthly", "0 0 1 * *",
            "@yearly", "0 0 1 1 *",
            "@annually", "0 0 1 1 *");

    private final WallTimes times;
    private final boolean everyHour;
    private final ZoneId zone;

    private Schedule(WallTimes times, String hourField, ZoneId zone) {
        this.times = times;
        this.everyHour = hourField.startsWith("*");
        this.zone = zone;
    }

    /**
     * Reads a macro, five Unix fields, or Quartz's six or seven.
     *
     * @throws IllegalArgumentException with a message for the user
     */
    public static Schedule parse(String expression, ZoneId zone) {
        String expanded = MACROS.getOrDefault(expression.toLowerCase(Locale.ROOT), expression);
        if (expanded.startsWith("@")) {
            throw new IllegalArgumentException(
                    "'" + expression + "' is no schedule: use one of " + new TreeSet<>(MACROS.keySet()));
        }
        List<String> fields = List.of(expanded.split("\\s+", -1));
        if (fields.size() == 5) {
            return new Schedule(new UnixCron(fields), fields.get(1), zone);
        }
        // Without the '?', a field too many in a Unix line would silently shift all the others.
        if ((fields.size() == 6 || fields.size() == 7) && fields.contains("?")) {
            return new Schedule(quartz(expanded), fields.get(2), zone);
        }
        throw new IllegalArgumentException("'" + expression + "' is no schedule: write five fields (minute hour day"
                + " month weekday), or Quartz's six with seconds first and a ? for one of the days");
    }

    /** The first firing later than {@code after}, if there is any. */
    public Optional<Instant> next(Instant after) {
        ZoneOffset offset = zone.getRules().getOffset(after);
        ZoneOffsetTransition change = zone.getRules().nextTransition(after);
        Optional<LocalDateTime> match = times.after(LocalDateTime.ofInstant(after, offset));
        while (match.isPresent()) {
            LocalDateTime time = match.get();
            if (change == null || time.isBefore(change.getDateTimeBefore())) {
                if (everyHour || time.atZone(zone).getOffset().equals(offset)) {
                    return Optional.of(time.toInstant(offset));
                }
                match = times.after(time); // the second coming of a repeated time
            } else if (change.isGap() && time.isBefore(change.getDateTimeAfter())) {
                return Optional.of(change.getInstant());
            } else {
                match = times.after(change.getDateTimeAfter().minusSeconds(1));
                offset = change.getOffsetAfter();
                change = zone.getRules().nextTransition(change.getInstant());
            }
        }
        return Optional.empty();
    }

    private static WallTimes quartz(String expression) {
        try {
            CronExpression cron = new CronExpression(expression);
            cron.setTimeZone(TimeZone.getTimeZone(ZoneOffset.UTC));
            return time -> Optional.ofNullable(cron.getTimeAfter(Date.from(time.toInstant(ZoneOffset.UTC))))
                    .map(next -> LocalDateTime.ofInstant(next.toInstant(), ZoneOffset.UTC));
        } catch (ParseException e) {
            throw new IllegalArgumentException(
                    "'" + expression + "' is no Quartz schedule, where Sunday is 1: " + e.getMessage(), e);
        }
    }
}
