package io.shardline.lifecycle.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.shardline.catalog.ShardlineException.Kind;
import java.nio.charset.Charset;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How to read an input.
 *
 * @param dateOrder DMY, MDY or YMD; without it, dates like 01/02/2024 are refused
 * @param timeZone for times that have no offset
 * @param skipUnknown leave out what the table has no column for
 * @param emptyIsNull in CSV, a quoted empty field is NULL too
 */
public record IngestOptions(
        @Nullable String dateOrder, String timeZone, Charset encoding, boolean skipUnknown, boolean emptyIsNull) {
    public static final String DATE_ORDER = "date-order";
    public static final String TIME_ZONE = "time-zone";
    public static final String ENCODING = "encoding";
    public static final String SKIP_UNKNOWN = "skip-unknown";
    public static final String EMPTY_IS_NULL = "empty-is-null";

    static final String UTC = "UTC";

    public static final IngestOptions DEFAULTS = new IngestOptions(null, UTC, UTF_8, false, false);

    private static final List<String> NAMES = List.of(DATE_ORDER, TIME_ZONE, ENCODING, SKIP_UNKNOWN, EMPTY_IS_NULL);
    private static final Set<String> ZONES = ZoneId.getAvailableZoneIds();

    /** Takes the options as a user gives them. */
    public static IngestOptions parse(Map<String, String> options) {
        for (String name : options.keySet()) {
            require(
                    NAMES.contains(name),
                    "There is no option named " + name,
                    "The options are " + String.join(", ", NAMES));
        }
        String order = options.get(DATE_ORDER);
        require(order == null || order.matches("(?i)dmy|mdy|ymd"), order + " is no date order", "Use dmy, mdy or ymd");
        // Only names: PostgreSQL reads a zone of +02:00 as west of Greenwich.
        String zone = options.getOrDefault(TIME_ZONE, UTC);
        require(ZONES.contains(zone), zone + " is no time zone", "Use a name such as Europe/Madrid");

        return new IngestOptions(
                order == null ? null : order.toUpperCase(Locale.ROOT),
                zone,
                charset(options.getOrDefault(ENCODING, UTF_8.name())),
                flag(options, SKIP_UNKNOWN),
                flag(options, EMPTY_IS_NULL));
    }

    private static boolean flag(Map<String, String> options, String name) {
        String value = options.getOrDefault(name, "false");
        require(value.matches("|true|false"), name + " cannot be " + value, "Use true or false");
        return !value.equals("false");
    }

    private static Charset charset(String name) {
        try {
            return Charset.forName(name);
        } catch (IllegalArgumentException e) {
            throw Kind.BAD_INPUT.error(name + " is no encoding", "Use a name such as utf-8 or windows-1252");
        }
    }

    private static void require(boolean holds, String cause, String remedy) {
        if (!holds) {
            throw Kind.BAD_INPUT.error(cause, remedy);
        }
    }

    /** All that can change the rows that a body gives. */
    String meaning() {
        return dateOrder + " " + timeZone + " " + encoding.name() + " " + skipUnknown + " " + emptyIsNull;
    }
}
