package io.shardline.gateway.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Builds a row: a 16-bit count, then each value as a 32-bit length (-1 for NULL) and its text in UTF-8. That is the body
 * of a DataRow, and also a tuple of a binary COPY of text columns, so rows pass both ways without being parsed.
 */
public final class Tuple {
    private byte[] bytes = new byte[256];
    private int size;
    private int valueStart;

    public static byte[] of(@Nullable String... values) {
        return of(Arrays.asList(values), UTF_8);
    }

    public static byte[] of(List<@Nullable String> values, Charset charset) {
        Tuple tuple = new Tuple();
        tuple.start(values.size());
        for (String value : values) {
            if (value == null) {
                tuple.addNull();
            } else {
                tuple.openValue();
                tuple.put(value.getBytes(charset));
                tuple.closeValue();
            }
        }
        return tuple.finish();
    }

    public static List<@Nullable String> values(byte[] row) {
        ByteBuffer in = ByteBuffer.wrap(row);
        List<@Nullable String> values = new ArrayList<>();
        for (int left = in.getShort(); left > 0; left--) {
            int length = in.getInt();
            values.add(length < 0 ? null : new String(row, in.position(), length, UTF_8));
            in.position(in.position() + Math.max(length, 0));
        }
        return values;
    }

    public void start(int width) {
        bytes[0] = (byte) (width >> 8);
        bytes[1] = (byte) width;
        size = 2;
    }

    public void addNull() {
        openValue();
        setLength(-1);
    }

    public void openValue() {
        reserve(4);
        size += 4;
        valueStart = size;
    }

    public void closeValue() {
        setLength(size - valueStart);
    }

    public void put(char ascii) {
        reserve(1);
        bytes[size++] = (byte) ascii;
    }

    public void put(String text) {
        put(text.getBytes(UTF_8));
    }

    public void put(byte[] text) {
        reserve(text.length);
        System.arraycopy(text, 0, bytes, size, text.length);
        size += text.length;
    }

    /** Writes a number that is not negative, with leading zeros up to the given number of digits. */
    public void putDigits(long value, int atLeast) {
        int digits = 1;
        for (long bound = 10; digits < 19 && value >= bound; bound *= 10) {
            digits++;
        }
        digits = Math.max(digits, atLeast);
        reserve(digits);
        long rest = value;
        for (int i = size + digits - 1; i >= size; i--) {
            bytes[i] = (byte) ('0' + rest % 10);
            rest /= 10;
        }
        size += digits;
    }

    public byte[] finish() {
        return Arrays.copyOf(bytes, size);
    }

    private void setLength(int length) {
        bytes[valueStart - 4] = (byte) (length >> 24);
        bytes[valueStart - 3] = (byte) (length >> 16);
        bytes[valueStart - 2] = (byte) (length >> 8);
        bytes[valueStart - 1] = (byte) length;
    }

    private void reserve(int more) {
        if (size + more > bytes.length) {
            bytes = Arrays.copyOf(bytes, size + more + Math.min(size + more, 1 << 20));
        }
    }
}
