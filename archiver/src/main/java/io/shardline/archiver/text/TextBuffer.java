package io.shardline.archiver.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.time.LocalDate;
import java.util.Arrays;
import tools.jackson.core.io.NumberOutput;

/**
 * A growing byte buffer that values are written into as PostgreSQL's input text, with no strings in between. Reading the
 * text back gives the same value, though PostgreSQL may print it another way. Dates must lie in the years 1 to 9999.
 */
public final class TextBuffer {
    private static final long MICROS_PER_DAY = 86_400_000_000L;
    private static final byte[] HEX = "0123456789abcdef".getBytes(UTF_8);

    private byte[] bytes = new byte[256];
    private int length;
    private long cachedDay = Long.MIN_VALUE;
    private byte[] cachedDate = new byte[0];

    /** The backing array, which is replaced as the buffer grows. */
    public byte[] array() {
        return bytes;
    }

    public int length() {
        return length;
    }

    public void truncate(int newLength) {
        length = newLength;
    }

    /** Writes the content out and empties the buffer. */
    public void drainTo(OutputStream out) throws IOException {
        out.write(bytes, 0, length);
        length = 0;
    }

    public void ascii(char c) {
        reserve(1);
        bytes[length++] = (byte) c;
    }

    public void text(String text) {
        byte[] encoded = text.getBytes(UTF_8);
        raw(encoded, 0, encoded.length);
    }

    public void raw(byte[] source, int from, int count) {
        reserve(count);
        System.arraycopy(source, from, bytes, length, count);
        length += count;
    }

    public void bool(boolean value) {
        ascii(value ? 't' : 'f');
    }

    public void integer(long value) {
        reserve(20);
        length = NumberOutput.outputLong(value, bytes, length);
    }

    public void float4(float value) {
        text(NumberOutput.toString(value, true));
    }

    public void float8(double value) {
        // Most measurements have few decimals. Division rounds as parsing does, so the test is exact.
        long scaled = Math.round(value * 1e4);
        if (scaled != 0 && Math.abs(value) < 1e11 && (double) scaled / 1e4 == value) {
            decimal(scaled, 4);
            dropTrailingZeros();
        } else {
            text(NumberOutput.toString(value, true));
        }
    }

    /** Writes {@code unscaled / 10^scale} with exactly {@code scale} decimals. */
    public void decimal(long unscaled, int scale) {
        int first = unscaled < 0 ? length + 1 : length;
        integer(unscaled);
        if (scale == 0) {
            return;
        }
        reserve(scale + 2);
        int zeros = scale + 1 - (length - first);
        if (zeros > 0) {
            System.arraycopy(bytes, first, bytes, first + zeros, length - first);
            Arrays.fill(bytes, first, first + zeros, (byte) '0');
            length += zeros;
        }
        System.arraycopy(bytes, length - scale, bytes, length - scale + 1, scale);
        bytes[length - scale] = '.';
        length++;
    }

    public void date(long epochDay) {
        if (epochDay != cachedDay) {
            cachedDate = LocalDate.ofEpochDay(epochDay).toString().getBytes(UTF_8);
            cachedDay = epochDay;
        }
        raw(cachedDate, 0, cachedDate.length);
    }

    public void time(long microsOfDay) {
        int seconds = (int) (microsOfDay / 1_000_000);
        int micros = (int) (microsOfDay % 1_000_000);
        reserve(15);
        twoDigits(seconds / 3600);
        bytes[length++] = ':';
        twoDigits(seconds / 60 % 60);
        bytes[length++] = ':';
        twoDigits(seconds % 60);
        if (micros != 0) {
            bytes[length++] = '.';
            twoDigits(micros / 10_000);
            twoDigits(micros / 100 % 100);
            twoDigits(micros % 100);
            dropTrailingZeros();
        }
    }

    /** Takes microseconds since 1970, as Parquet counts them. */
    public void timestamp(long epochMicros) {
        date(Math.floorDiv(epochMicros, MICROS_PER_DAY));
        ascii(' ');
        time(Math.floorMod(epochMicros, MICROS_PER_DAY));
    }

    public void timestamptz(long epochMicros) {
        timestamp(epochMicros);
        ascii('+');
        ascii('0');
        ascii('0');
    }

    public void bytea(byte[] source, int from, int count) {
        ascii('\\');
        ascii('x');
        hex(source, from, count);
    }

    /** Takes the 16 bytes, most significant first. */
    public void uuid(byte[] source, int from) {
        hex(source, from, 4);
        for (int at = 4; at < 10; at += 2) {
            ascii('-');
            hex(source, from + at, 2);
        }
        ascii('-');
        hex(source, from + 10, 6);
    }

    /** Writes text as an element of an array literal. */
    public void quoted(byte[] source, int from, int count) {
        ascii('"');
        int plain = from;
        for (int i = from; i < from + count; i++) {
            if (source[i] == '"' || source[i] == '\\') {
                raw(source, plain, i - plain);
                ascii('\\');
                plain = i;
            }
        }
        raw(source, plain, from + count - plain);
        ascii('"');
    }

    /** Writes text as a field of COPY's text format. */
    public void copyEscaped(byte[] source, int from, int count) {
        reserve(2 * count);
        byte[] target = bytes;
        int at = length;
        for (int i = from; i < from + count; i++) {
            byte b = source[i];
            if (b == '\\' || b == '\n' || b == '\r' || b == '\t') {
                target[at++] = '\\';
                b = (byte) (b == '\n' ? 'n' : b == '\r' ? 'r' : b == '\t' ? 't' : '\\');
            }
            target[at++] = b;
        }
        length = at;
    }

    /** The same for a string. Most are ASCII with nothing to escape, and are copied without being encoded first. */
    public void copyEscaped(String text) {
        int count = text.length();
        reserve(count);
        byte[] target = bytes;
        int at = length;
        for (int i = 0; i < count; i++) {
            char c = text.charAt(i);
            if (c < ' ' || c > '~' || c == '\\') {
                byte[] encoded = text.getBytes(UTF_8);
                length = at + i;
                copyEscaped(encoded, i, encoded.length - i);
                return;
            }
            target[at + i] = (byte) c;
        }
        length = at + count;
    }

    private void hex(byte[] source, int from, int count) {
        reserve(2 * count);
        for (int i = from; i < from + count; i++) {
            bytes[length++] = HEX[(source[i] >> 4) & 15];
            bytes[length++] = HEX[source[i] & 15];
        }
    }

    private void twoDigits(int value) {
        bytes[length++] = (byte) ('0' + value / 10);
        bytes[length++] = (byte) ('0' + value % 10);
    }

    private void dropTrailingZeros() {
        while (bytes[length - 1] == '0') {
            length--;
        }
        if (bytes[length - 1] == '.') {
            length--;
        }
    }

    private void reserve(int count) {
        if (count > bytes.length - length) {
            bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(length, count), bytes.length + (bytes.length >> 1)));
        }
    }

    @Override
    public String toString() {
        return new String(bytes, 0, length, UTF_8);
    }
}
