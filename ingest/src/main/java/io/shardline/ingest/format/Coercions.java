package io.shardline.ingest.format;

import io.shardline.ingest.format.Notation.Epoch;
import io.shardline.support.ShardlineException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rewrites the numbers that PostgreSQL would refuse or misread: 1.0 as an integer, and a count since 1970 as a time. */
final class Coercions {
    private static final Set<InputField.Type> COERCED = EnumSet.of(
            InputField.Type.INTEGER, InputField.Type.DATE, InputField.Type.TIMESTAMP, InputField.Type.INTERVAL);
    private static final Pattern WITH_EXPONENT = Pattern.compile("-?\\d\\.\\d{1,30}[eE]\\+?\\d\\d?");

    /** PostgreSQL reads 20260102, 260102 and 2026.002 as dates. */
    private static final Pattern COMPACT_DATE = Pattern.compile("\\d{8}|\\d{6}|\\d{4}\\.\\d{3}");

    /** The years 1 to 9999, in seconds since 1970. */
    private static final BigDecimal FIRST_SECOND = BigDecimal.valueOf(-62_135_596_800L);

    private static final BigDecimal END_SECOND = BigDecimal.valueOf(253_402_300_800L);
    private static final int MAX_COUNT_LENGTH = 40;

    private final List<InputField> fields;
    private final int[] coerced;
    private final @Nullable Epoch epoch;
    private final ZoneId zone;
    private boolean sawMilliseconds;

    /** PostgreSQL takes a bare number in an interval for seconds, but pandas writes milliseconds, as it does for times. */
    private @Nullable ShardlineException bareInterval;

    Coercions(List<InputField> fields, Notation notation) {
        this.fields = fields;
        epoch = notation.epoch();
        zone = notation.zone();
        coerced = IntStream.range(0, fields.size())
                .filter(i ->
                        !fields.get(i).array() && COERCED.contains(fields.get(i).type()))
                .toArray();
    }

    void apply(InputRow row) {
        for (int field : coerced) {
            String value = row.value(field);
            if (value != null && mayChange(value, fields.get(field))) {
                row.set(field, text(value, fields.get(field), row.position()));
            }
        }
    }

    /** A quick look, which lets plain integers and ISO dates pass. */
    private static boolean mayChange(String value, InputField field) {
        return field.type() == InputField.Type.INTEGER
                ? value.indexOf('.') >= 0
                : value.length() < 10 || value.charAt(7) != '-';
    }

    /** The text for a value of this field, or for an element if the field is an array. */
    String text(String value, InputField field, long position) {
        return switch (field.type()) {
            case INTEGER -> integer(value);
            case DATE, TIMESTAMP -> isCount(value.strip()) ? time(value.strip(), field, position) : value;
            case INTERVAL -> isCount(value.strip()) ? interval(value.strip(), field, position) : value;
            default -> value;
        };
    }

    /** The day that starts at this instant. Any other instant is on different days in different places. */
    String day(Instant time, InputField field, long position) {
        for (ZoneId candidate : List.of(ZoneOffset.UTC, zone)) {
            LocalDate day = LocalDate.ofInstant(time, candidate);
            if (day.atStartOfDay(candidate).toInstant().equals(time)) {
                return ValueText.of(day);
            }
        }
        throw InputRow.error(
                position,
                field.name(),
                time + " is not the start of a day",
                "Name the zone in which it is midnight with the option time-zone, or write the date out");
    }

    /** A number that a typed input gives for an interval, where no unit is the usual one. */
    void requireUnit(Object number, InputField field, long position) {
        if (epoch == null) {
            throw noUnit(number.toString(), field, position);
        }
    }

    /** An exponent counts only if every digit is written. A spreadsheet's 1.23457E+11 has lost some, and is refused. */
    private static String integer(String value) {
        String number = value.strip();
        if ((number.indexOf('E') > 0 || number.indexOf('e') > 0)
                && WITH_EXPONENT.matcher(number).matches()) {
            BigDecimal exact = new BigDecimal(number);
            return exact.scale() < 0 ? value : withoutZeroFraction(exact.toPlainString());
        }
        return withoutZeroFraction(number);
    }

    private static String withoutZeroFraction(String value) {
        int end = value.length();
        while (end > 0 && value.charAt(end - 1) == '0') {
            end--;
        }
        return end > 1 && value.charAt(end - 1) == '.' && isCount(value) ? value.substring(0, end - 1) : value;
    }

    /** Digits, with a minus sign and a fraction or without. */
    private static boolean isCount(String value) {
        int first = value.startsWith("-") ? 1 : 0;
        boolean fraction = false;
        for (int i = first; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c == '.' && !fraction && i > first) {
                fraction = true;
            } else if (c < '0' || c > '9') {
                return false;
            }
        }
        return value.length() > first && value.length() <= MAX_COUNT_LENGTH;
    }

    private String time(String count, InputField field, long position) {
        if (epoch == null) {
            if (!canOnlyBeMilliseconds(count)) {
                return compactDate(count, field, position);
            }
            sawMilliseconds = true;
            requireOneUnit();
        }
        BigDecimal seconds = new BigDecimal(count).movePointLeft(epoch == Epoch.SECONDS ? 0 : 3);
        if (seconds.compareTo(FIRST_SECOND) < 0 || seconds.compareTo(END_SECOND) >= 0) {
            throw InputRow.error(
                    position,
                    field.name(),
                    InputRow.excerpt(count) + " is outside the years 1 to 9999",
                    "Check the unit that the option epoch names");
        }
        BigDecimal whole = seconds.setScale(0, RoundingMode.FLOOR);
        Instant time = Instant.ofEpochSecond(
                whole.longValue(), seconds.subtract(whole).movePointRight(9).longValue());
        return field.type() == InputField.Type.DATE ? day(time, field, position) : ValueText.of(time);
    }

    private static String compactDate(String count, InputField field, long position) {
        String date = withoutZeroFraction(count);
        if (!COMPACT_DATE.matcher(date).matches()) {
            throw noUnit(count, field, position);
        }
        return date;
    }

    /** As seconds, 12 or 13 digits are thousands of years away. But 202601021200 may be a date and a time of day. */
    private static boolean canOnlyBeMilliseconds(String count) {
        int point = count.indexOf('.');
        int digits = (point < 0 ? count.length() : point) - (count.startsWith("-") ? 1 : 0);
        return digits == 13 || (digits == 12 && !count.startsWith("19") && !count.startsWith("20"));
    }

    private String interval(String count, InputField field, long position) {
        if (epoch != null) {
            return count + " " + epoch.name().toLowerCase(Locale.ROOT);
        }
        if (bareInterval == null) {
            bareInterval = noUnit(count, field, position);
            requireOneUnit();
        }
        return count;
    }

    private void requireOneUnit() {
        if (sawMilliseconds && bareInterval != null) {
            throw bareInterval;
        }
    }

    private static ShardlineException noUnit(String count, InputField field, long position) {
        return InputRow.error(
                position,
                field.name(),
                InputRow.excerpt(count) + " does not say what it counts",
                "If it counts seconds or milliseconds, name that unit with the option epoch. Otherwise write the time out");
    }
}
