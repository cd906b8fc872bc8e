package io.shardline.archiver.type;

import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT32;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT64;

import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.text.TextBuffer;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import org.apache.parquet.schema.LogicalTypeAnnotation;

/**
 * {@code numeric(p,s)} as DECIMAL. On the wire come four 16-bit fields (digit count, weight of the first digit, sign,
 * display scale) and then digits in base 10,000.
 */
record Decimals(int precision, int scale) {
    private static final int NEGATIVE = 0x4000;
    private static final BigInteger BASE = BigInteger.valueOf(10_000);
    private static final long[] POWERS =
            LongStream.iterate(1, power -> power * 10).limit(19).toArray();

    static Optional<ScalarType> of(List<Integer> modifiers) {
        if (modifiers.size() != 2) {
            return Optional.empty();
        }
        int precision = modifiers.get(0);
        int scale = modifiers.get(1);
        return precision > 38 || scale < 0 || scale > precision
                ? Optional.empty()
                : Optional.of(new Decimals(precision, scale).type());
    }

    private ScalarType type() {
        LogicalTypeAnnotation logical = LogicalTypeAnnotation.decimalType(scale, precision);
        return precision > 18
                ? ScalarTypes.type(PgType.NUMERIC, FIXED_LEN_BYTE_ARRAY, logical, this::readWide, this::writeWide)
                : ScalarTypes.type(PgType.NUMERIC, precision > 9 ? INT64 : INT32, logical, this::read, this::write);
    }

    /** False for NaN and the infinities, and for anything that the declared type would not have let in. */
    private boolean fits(byte[] wire, int at) {
        int sign = BinaryIntegers.int16(wire, at + 4);
        if ((sign != 0 && sign != NEGATIVE) || BinaryIntegers.int16(wire, at + 6) != scale) {
            return false;
        }
        int room = precision - exponent(wire, at, 0);
        return BinaryIntegers.int16(wire, at) == 0 || room >= 4 || (room > 0 && digit(wire, at, 0) < POWERS[room]);
    }

    private boolean read(byte[] wire, int at, int length, ValueBuffer into) {
        if (!fits(wire, at)) {
            return false;
        }
        long unscaled = 0;
        for (int i = 0; 8 + 2 * i < length; i++) {
            int exponent = exponent(wire, at, i);
            int digit = digit(wire, at, i);
            unscaled += exponent >= 0 ? digit * POWERS[exponent] : digit / (int) POWERS[-exponent];
        }
        into.add(BinaryIntegers.int16(wire, at + 4) == NEGATIVE ? -unscaled : unscaled);
        return true;
    }

    private boolean readWide(byte[] wire, int at, int length, ValueBuffer into) {
        if (!fits(wire, at)) {
            return false;
        }
        int count = (length - 8) / 2;
        BigInteger digits = BigInteger.ZERO;
        for (int i = 0; i < count; i++) {
            digits = digits.multiply(BASE).add(BigInteger.valueOf(digit(wire, at, i)));
        }
        BigInteger unscaled = new BigDecimal(digits, -exponent(wire, at, count - 1)).toBigIntegerExact();
        byte[] least = (BinaryIntegers.int16(wire, at + 4) == NEGATIVE ? unscaled.negate() : unscaled).toByteArray();
        byte[] padded = new byte[ColumnLayout.FIXED_BYTES];
        Arrays.fill(padded, (byte) (least[0] >> 7));
        System.arraycopy(least, 0, padded, padded.length - least.length, least.length);
        into.add(padded, 0, padded.length);
        return true;
    }

    /** The power of ten that a digit stands for in the unscaled value. */
    private int exponent(byte[] wire, int at, int index) {
        return 4 * (BinaryIntegers.int16(wire, at + 2) - index) + scale;
    }

    private static int digit(byte[] wire, int at, int index) {
        return BinaryIntegers.int16(wire, at + 8 + 2 * index);
    }

    private void write(ValueBuffer values, int index, TextBuffer out) {
        out.decimal(values.number(index), scale);
    }

    private void writeWide(ValueBuffer values, int index, TextBuffer out) {
        BigInteger unscaled = new BigInteger(values.bytes(), values.start(index), ColumnLayout.FIXED_BYTES);
        out.text(new BigDecimal(unscaled, scale).toPlainString());
    }
}
