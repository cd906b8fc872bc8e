package io.shardline.archiver.type;

import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT32;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT64;

import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.TextBuffer;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.parquet.schema.LogicalTypeAnnotation;

/**
 * {@code numeric} as DECIMAL. On the wire come four 16-bit fields (digit count, weight of the first digit, sign, display
 * scale) and then digits in base 10,000.
 *
 * @param ownScales whether each value has a scale of its own, which is at most the column's
 */
record Decimals(int precision, int scale, boolean ownScales) {
    private static final int LONG_DIGITS = 18;
    private static final int NEGATIVE = 0x4000;
    private static final int HEADER_BYTES = 8;
    private static final long[] POWERS =
            LongStream.iterate(1, power -> power * 10).limit(LONG_DIGITS + 1).toArray();

    /** For a plain {@code numeric}, and for limits that no DECIMAL has. */
    private static final Decimals PLAIN = new Decimals(38, 9, true);

    static Decimals of(List<Integer> modifiers) {
        if (modifiers.size() != 2) {
            return PLAIN;
        }
        int precision = modifiers.get(0);
        int scale = modifiers.get(1);
        return precision > PLAIN.precision || scale < 0 || scale > precision
                ? PLAIN
                : new Decimals(precision, scale, false);
    }

    ScalarType type() {
        LogicalTypeAnnotation logical = LogicalTypeAnnotation.decimalType(scale, precision);
        // Iceberg asks for the fewest bytes that hold the precision.
        int bytes = BigInteger.TEN.pow(precision).bitLength() / Byte.SIZE + 1;
        ScalarType type = precision > LONG_DIGITS
                ? ScalarTypes.fixed(
                        PgType.NUMERIC,
                        bytes,
                        logical,
                        (wire, at, length, into) -> readWide(wire, at, length, bytes, into),
                        this::writeWide)
                : ScalarTypes.type(PgType.NUMERIC, precision > 9 ? INT64 : INT32, logical, this::read, this::write);
        return type.printing(Decimals::print);
    }

    static int scaleOf(byte[] wire, int at) {
        return BinaryIntegers.int16(wire, at + 6);
    }

    /** Adds the nearest number that a plain {@code numeric}'s DECIMAL holds, if there is one. */
    static boolean addRounded(byte[] wire, int at, int length, int bytes, ValueBuffer into) {
        if (!isFinite(wire, at) || !PLAIN.hasAtMost(PLAIN.precision, wire, at)) {
            return false;
        }
        BigDecimal rounded = new BigDecimal(print(wire, at, length)).setScale(PLAIN.scale, RoundingMode.HALF_UP);
        if (rounded.precision() > PLAIN.precision) {
            return false;
        }
        add(rounded.unscaledValue(), bytes, into);
        return true;
    }

    private boolean fits(byte[] wire, int at) {
        return isFinite(wire, at)
                && (ownScales ? scaleOf(wire, at) <= scale : scaleOf(wire, at) == scale)
                && hasAtMost(precision, wire, at);
    }

    private static boolean isFinite(byte[] wire, int at) {
        return (sign(wire, at) & ~NEGATIVE) == 0;
    }

    /** Whether the unscaled value has no more than this many digits. */
    private boolean hasAtMost(int digits, byte[] wire, int at) {
        int room = digits - exponent(wire, at, 0);
        return BinaryIntegers.int16(wire, at) == 0 || room >= 4 || (room > 0 && digit(wire, at, 0) < POWERS[room]);
    }

    private boolean read(byte[] wire, int at, int length, ValueBuffer into) {
        boolean fits = fits(wire, at);
        if (fits) {
            into.add(unscaled(wire, at, length));
        }
        return fits;
    }

    private long unscaled(byte[] wire, int at, int length) {
        long unscaled = 0;
        for (int i = 0; HEADER_BYTES + 2 * i < length; i++) {
            int exponent = exponent(wire, at, i);
            int digit = digit(wire, at, i);
            unscaled += exponent >= 0 ? digit * POWERS[exponent] : digit / (int) POWERS[-exponent];
        }
        return sign(wire, at) == NEGATIVE ? -unscaled : unscaled;
    }

    private boolean readWide(byte[] wire, int at, int length, int bytes, ValueBuffer into) {
        boolean fits = fits(wire, at);
        if (fits) {
            add(
                    hasAtMost(LONG_DIGITS, wire, at)
                            ? BigInteger.valueOf(unscaled(wire, at, length))
                            : new BigDecimal(print(wire, at, length))
                                    .setScale(scale)
                                    .unscaledValue(),
                    bytes,
                    into);
        }
        return fits;
    }

    private static void add(BigInteger unscaled, int bytes, ValueBuffer into) {
        byte[] least = unscaled.toByteArray();
        byte[] padded = new byte[bytes];
        Arrays.fill(padded, (byte) (least[0] >> 7));
        System.arraycopy(least, 0, padded, bytes - least.length, least.length);
        into.add(padded, 0, bytes);
    }

    private static String print(byte[] wire, int at, int length) {
        if (!isFinite(wire, at)) {
            return sign(wire, at) == 0xD000 ? "Infinity" : sign(wire, at) == 0xF000 ? "-Infinity" : "NaN";
        }
        int weight = BinaryIntegers.int16(wire, at + 2);
        StringBuilder text = new StringBuilder(sign(wire, at) == NEGATIVE ? "-" : "");
        text.append(weight < 0 || length == HEADER_BYTES ? 0 : digit(wire, at, 0));
        for (int i = 1; i <= weight; i++) {
            text.append(fourDigits(wire, at, length, i));
        }
        int end = text.length() + (scaleOf(wire, at) == 0 ? 0 : 1 + scaleOf(wire, at));
        text.append('.');
        for (int i = weight + 1; text.length() < end; i++) {
            text.append(fourDigits(wire, at, length, i));
        }
        return text.substring(0, end);
    }

    /** Zeros at either end are not sent. */
    private static String fourDigits(byte[] wire, int at, int length, int index) {
        boolean sent = index >= 0 && HEADER_BYTES + 2 * index < length;
        return Integer.toString(10_000 + (sent ? digit(wire, at, index) : 0)).substring(1);
    }

    private static int sign(byte[] wire, int at) {
        return BinaryIntegers.int16(wire, at + 4) & 0xFFFF;
    }

    /** The power of ten that a digit stands for in the unscaled value. */
    private int exponent(byte[] wire, int at, int index) {
        return 4 * (BinaryIntegers.int16(wire, at + 2) - index) + scale;
    }

    private static int digit(byte[] wire, int at, int index) {
        return BinaryIntegers.int16(wire, at + HEADER_BYTES + 2 * index);
    }

    private void write(ValueBuffer values, int index, TextBuffer out) {
        out.decimal(values.number(index), scale);
    }

    private void writeWide(ValueBuffer values, int index, TextBuffer out) {
        BigInteger unscaled = new BigInteger(values.bytes(), values.start(index), values.length(index));
        out.text(new BigDecimal(unscaled, scale).toPlainString());
    }

    /** Shortens the plain {@code numeric} that was written last to its own scale. */
    static void cutToScale(TextBuffer out, int ownScale) {
        out.truncate(out.length() - (PLAIN.scale - ownScale) - (ownScale == 0 ? 1 : 0));
    }
}
