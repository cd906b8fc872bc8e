package io.shardline.ingest.format;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.io.NumberOutput;

/** Java's values as PostgreSQL's input text. */
final class ValueText {
    /** Up to here, a double holds every whole number exactly. */
    private static final double EXACT = 0x1p53;

    private ValueText() {}

    static String of(Object value) {
        if (value instanceof Instant time) {
            return timestamp(LocalDateTime.ofInstant(time, ZoneOffset.UTC), "Z");
        }
        if (value instanceof LocalDateTime time) {
            return timestamp(time, "");
        }
        if (value instanceof LocalDate day) {
            return date(day) + era(day);
        }
        if (value instanceof Double number) {
            return isWhole(number, EXACT) ? number.longValue() + ".0" : shortest(NumberOutput.toString(number, true));
        }
        if (value instanceof Float number) {
            return isWhole(number, 0x1p24) ? number.longValue() + ".0" : shortest(NumberOutput.toString(number, true));
        }
        if (value instanceof BigDecimal number) {
            return number.toPlainString();
        }
        return value instanceof byte[] bytes ? "\\x" + HexFormat.of().formatHex(bytes) : value.toString();
    }

    /** An element of an array literal. */
    static String element(@Nullable String text) {
        return text == null ? "NULL" : '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    /**
     * A whole number is written without an exponent, so that an integer column can take it. Zero does not count, so
     * that it keeps its sign.
     */
    private static boolean isWhole(double number, double limit) {
        return number != 0 && number == Math.rint(number) && Math.abs(number) < limit;
    }

    /** Java writes 1.0E-5, whose zero a numeric column would keep. */
    private static String shortest(String number) {
        return number.replace(".0E", "E");
    }

    private static String timestamp(LocalDateTime time, String offset) {
        LocalDate day = time.toLocalDate();
        String clock = time.getSecond() == 0 && time.getNano() == 0
                ? DateTimeFormatter.ISO_LOCAL_TIME.format(time)
                : time.toLocalTime().toString();
        return date(day) + "T" + clock + offset + era(day);
    }

    /** ISO 8601 has a year 0 and signs its long years. PostgreSQL does neither. */
    private static String date(LocalDate day) {
        int year = day.getYear();
        return year >= 1 && year <= 9999
                ? day.toString()
                : String.format(
                        Locale.ROOT,
                        "%04d-%02d-%02d",
                        year < 1 ? 1 - year : year,
                        day.getMonthValue(),
                        day.getDayOfMonth());
    }

    private static String era(LocalDate day) {
        return day.getYear() < 1 ? " BC" : "";
    }
}
