package io.shardline.archiver.input;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.CharsetDecoder;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.EnumLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntervalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.JsonLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.StringLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeUnit;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.UUIDLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;

/**
 * Turns a stored Long or byte[] into what its logical type means: a Number, String, {@link JsonDocument}, UUID, Instant,
 * LocalDateTime or LocalDate. Times of day, intervals and infinite dates become PostgreSQL's text for them.
 */
final class LogicalValues {
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final long SECONDS_PER_DAY = 86_400;
    private static final long JULIAN_DAY_OF_1970 = 2_440_588;

    /** PostgreSQL's own limit for a declared scale. A damaged one must not decide how many zeros are written. */
    private static final int MAX_SCALE = 1000;

    private LogicalValues() {}

    static UnaryOperator<Object> of(PrimitiveType type) {
        LogicalTypeAnnotation logical = type.getLogicalTypeAnnotation();
        if (logical == null) {
            return type.getPrimitiveTypeName() == PrimitiveTypeName.INT96 ? LogicalValues::int96 : value -> value;
        }
        if (logical instanceof StringLogicalTypeAnnotation || logical instanceof EnumLogicalTypeAnnotation) {
            CharsetDecoder decoder = UTF_8.newDecoder();
            return value -> string(value, decoder, type);
        }
        if (logical instanceof JsonLogicalTypeAnnotation) {
            CharsetDecoder decoder = UTF_8.newDecoder();
            return value -> new JsonDocument(string(value, decoder, type));
        }
        if (logical instanceof IntLogicalTypeAnnotation integer) {
            return integer.isSigned() ? value -> value : value -> unsigned((Long) value, integer.getBitWidth());
        }
        if (logical instanceof DecimalLogicalTypeAnnotation decimal && decimal.getScale() <= MAX_SCALE) {
            return value -> value instanceof byte[] bytes
                    ? new BigDecimal(new BigInteger(bytes), decimal.getScale())
                    : BigDecimal.valueOf((Long) value, decimal.getScale());
        }
        if (logical instanceof TimestampLogicalTypeAnnotation timestamp) {
            return value -> timestamp((Long) value, timestamp);
        }
        if (logical instanceof TimeLogicalTypeAnnotation time) {
            return value -> timeOfDay((Long) value, time);
        }
        if (logical instanceof DateLogicalTypeAnnotation) {
            return value -> date((Long) value);
        }
        if (logical instanceof UUIDLogicalTypeAnnotation) {
            return LogicalValues::uuid;
        }
        if (logical instanceof IntervalLogicalTypeAnnotation) {
            return LogicalValues::interval;
        }
        // The type is refused only when a value comes, because a column of nothing but NULLs has a type of its own.
        return value -> {
            throw unsupported(type);
        };
    }

    /** Takes a unit as NumPy names it. */
    static UnaryOperator<Object> duration(String unit) {
        int scale = switch (unit) {
            case "ms" -> 3;
            case "us" -> 6;
            case "ns" -> 9;
            default -> 0;
        };
        return value -> BigDecimal.valueOf((Long) value, scale).toPlainString() + " seconds";
    }

    static UnreadableParquet unsupported(Type type) {
        return new UnreadableParquet(
                "column " + type.getName() + " has the type " + type.getLogicalTypeAnnotation(),
                "Write it as a string or another plain type",
                null);
    }

    private static String string(Object bytes, CharsetDecoder decoder, Type type) {
        try {
            return decoder.decode(ByteBuffer.wrap((byte[]) bytes)).toString();
        } catch (CharacterCodingException e) {
            throw UnreadableParquet.damaged("a string in column " + type.getName() + " is not UTF-8", e);
        }
    }

    private static Number unsigned(long value, int bits) {
        if (value >= 0) {
            return value;
        }
        return BigInteger.valueOf(value).add(BigInteger.ONE.shiftLeft(Math.max(bits, Integer.SIZE)));
    }

    /** DuckDB writes its infinities as the greatest number and its negation. */
    private static Object date(long day) {
        return Math.abs(day) == Integer.MAX_VALUE ? infinity(day) : LocalDate.ofEpochDay(day);
    }

    private static Object timestamp(long count, TimestampLogicalTypeAnnotation type) {
        if (count == Long.MAX_VALUE || count == -Long.MAX_VALUE) {
            return infinity(count);
        }
        long perSecond = perSecond(type.getUnit());
        Instant time = Instant.ofEpochSecond(count / perSecond, count % perSecond * (NANOS_PER_SECOND / perSecond));
        return type.isAdjustedToUTC() ? time : LocalDateTime.ofInstant(time, ZoneOffset.UTC);
    }

    private static String infinity(long sign) {
        return sign > 0 ? "infinity" : "-infinity";
    }

    /** Spark's and Impala's timestamp: the nanosecond of the day in UTC, then the Julian day. */
    private static Object int96(Object bytes) {
        ByteBuffer parts = ByteBuffer.wrap((byte[]) bytes).order(LITTLE_ENDIAN);
        long nanos = parts.getLong();
        return Instant.ofEpochSecond((parts.getInt() - JULIAN_DAY_OF_1970) * SECONDS_PER_DAY, nanos);
    }

    static String timeOfDay(long count, TimeLogicalTypeAnnotation type) {
        long nanos = Math.multiplyExact(count, NANOS_PER_SECOND / perSecond(type.getUnit()));
        String time = nanos == SECONDS_PER_DAY * NANOS_PER_SECOND
                ? "24:00"
                : LocalTime.ofNanoOfDay(nanos).toString();
        return type.isAdjustedToUTC() ? time + "+00" : time;
    }

    private static long perSecond(TimeUnit unit) {
        return switch (unit) {
            case MILLIS -> 1_000;
            case MICROS -> 1_000_000;
            case NANOS -> NANOS_PER_SECOND;
        };
    }

    static Object uuid(Object bytes) {
        ByteBuffer halves = ByteBuffer.wrap((byte[]) bytes);
        return new UUID(halves.getLong(), halves.getLong());
    }

    private static Object interval(Object bytes) {
        ByteBuffer parts = ByteBuffer.wrap((byte[]) bytes).order(LITTLE_ENDIAN);
        return Integer.toUnsignedString(parts.getInt()) + " months " + Integer.toUnsignedString(parts.getInt())
                + " days " + Integer.toUnsignedString(parts.getInt()) + " milliseconds";
    }
}
