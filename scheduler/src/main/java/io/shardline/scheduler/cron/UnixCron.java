package io.shardline.scheduler.cron;

import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.temporal.ChronoUnit;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The five fields of crontab(5). Sunday is 0 or 7, and two restricted day fields match when either does. */
final class UnixCron implements WallTimes {
    private static final Pattern ITEM = Pattern.compile("(?:\\*|(\\w+)(?:-(\\w+))?)(?:/(\\d{1,4}))?");
    private static final Field MINUTE = new Field("minute", 0, 59, "");
    private static final Field HOUR = new Field("hour", 0, 23, "");
    private static final Field DAY = new Field("day of month", 1, 31, "");
    private static final Field MONTH = new Field("month", 1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC");
    private static final Field WEEKDAY = new Field("day of week", 0, 7, "SUN MON TUE WED THU FRI SAT");

    /** The 29th of February can take this long to fall on a given weekday. */
    private static final int HORIZON_YEARS = 41;

    private final BitSet minutes;
    private final BitSet hours;
    private final BitSet days;
    private final BitSet months;
    private final BitSet weekdays;
    private final boolean eitherDay;

    UnixCron(List<String> fields) {
        minutes = MINUTE.parse(fields.get(0));
        hours = HOUR.parse(fields.get(1));
        days = DAY.parse(fields.get(2));
        months = MONTH.parse(fields.get(3));
        weekdays = WEEKDAY.parse(fields.get(4));
        weekdays.set(7, weekdays.get(0) || weekdays.get(7));
        eitherDay = !fields.get(2).startsWith("*") && !fields.get(4).startsWith("*");
    }

    @Override
    public Optional<LocalDateTime> after(LocalDateTime time) {
        LocalDateTime next = time.truncatedTo(ChronoUnit.MINUTES).plusMinutes(1);
        while (next.getYear() <= time.getYear() + HORIZON_YEARS) {
            if (!matches(next.toLocalDate())) {
                next = next.truncatedTo(ChronoUnit.DAYS).plusDays(1);
            } else if (!hours.get(next.getHour()) || minutes.nextSetBit(next.getMinute()) < 0) {
                next = next.truncatedTo(ChronoUnit.HOURS).plusHours(1);
            } else {
                return Optional.of(next.withMinute(minutes.nextSetBit(next.getMinute())));
            }
        }
        return Optional.empty();
    }

    private boolean matches(LocalDate date) {
        boolean day = days.get(date.getDayOfMonth());
        boolean weekday = weekdays.get(date.getDayOfWeek().getValue());
        return months.get(date.getMonthValue()) && (eitherDay ? day || weekday : day && weekday);
    }

    private record Field(String name, int min, int max, String names) {
        BitSet parse(String text) {
            BitSet values = new BitSet();
            for (String part : text.split(",", -1)) {
                Matcher item = ITEM.matcher(part);
                if (!item.matches()) {
                    throw bad(text, "write *, a value, a range such as 1-5, a step such as */5, or a list of these");
                }
                int from = item.group(1) == null ? min : value(item.group(1));
                boolean openEnded = item.group(1) == null || item.group(3) != null;
                int to = item.group(2) != null ? value(item.group(2)) : openEnded ? max : from;
                int step = item.group(3) == null ? 1 : Integer.parseInt(item.group(3));
                if (equals(WEEKDAY) && to == 0 && from > 0) {
                    to = 7; // FRI-SUN
                }
                if (to < from) {
                    throw bad(text, "a range must ascend; write two ranges with a comma");
                }
                if (step < 1 || step > max + 1) {
                    throw bad(text, "the step must be from 1 to " + (max + 1));
                }
                for (int value = from; value <= to; value += step) {
                    values.set(value);
                }
            }
            return values;
        }

        private int value(String text) {
            int named = List.of(names.split(" ", -1)).indexOf(text.toUpperCase(Locale.ROOT));
            int value = named >= 0 ? min + named : text.matches("\\d{1,4}") ? Integer.parseInt(text) : -1;
            if (value < min || value > max) {
                throw bad(text, "use " + min + " to " + max + (names.isEmpty() ? "" : ", or one of " + names));
            }
            return value;
        }

        private IllegalArgumentException bad(String text, String remedy) {
            return new IllegalArgumentException("'" + text + "' is no valid " + name + ": " + remedy);
        }
    }
}
