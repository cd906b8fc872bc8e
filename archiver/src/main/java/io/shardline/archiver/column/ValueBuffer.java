package io.shardline.archiver.column;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Physical values without NULLs: either numbers (floats as their bits), or byte strings laid end to end. */
public final class ValueBuffer {
    private static final VarHandle WORD = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private final boolean binary;
    private long[] numbers;
    private int[] starts;
    private byte[] bytes;
    private int size;

    public ValueBuffer(boolean binary, int expectedValues, int expectedBytes) {
        this.binary = binary;
        numbers = new long[binary ? 0 : expectedValues];
        starts = new int[binary ? expectedValues + 1 : 1];
        bytes = new byte[binary ? expectedBytes : 0];
    }

    public void add(long number) {
        if (size == numbers.length) {
            numbers = Arrays.copyOf(numbers, grown(size));
        }
        numbers[size++] = number;
    }

    public void add(byte[] source, int from, int length) {
        int start = starts[size];
        if (size + 1 == starts.length) {
            starts = Arrays.copyOf(starts, grown(size));
        }
        reserve(length);
        System.arraycopy(source, from, bytes, start, length);
        starts[++size] = start + length;
    }

    /** Makes room for this many values in all. */
    public void expect(int count) {
        if (binary && starts.length <= count) {
            starts = Arrays.copyOf(starts, count + 1);
        } else if (!binary && numbers.length < count) {
            numbers = Arrays.copyOf(numbers, count);
        }
    }

    /** Makes room for byte strings of this length in all. */
    public void reserve(int length) {
        if (binary && length > bytes.length - starts[size]) {
            bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(starts[size], length), grown(bytes.length)));
        }
    }

    public void add(ValueBuffer source, int index) {
        if (binary) {
            add(source.bytes, source.start(index), source.length(index));
        } else {
            add(source.numbers[index]);
        }
    }

    /** A copy of some of the values, in the given order. */
    public ValueBuffer select(int... indexes) {
        ValueBuffer selected = new ValueBuffer(binary, indexes.length, 0);
        selected.addAll(this, indexes);
        return selected;
    }

    public void addAll(ValueBuffer source, int[] indexes) {
        if (!binary) {
            if (indexes.length > numbers.length - size) {
                numbers = Arrays.copyOf(numbers, grown(size + indexes.length));
            }
            for (int i = 0; i < indexes.length; i++) {
                numbers[size + i] = source.numbers[indexes[i]];
            }
            size += indexes.length;
            return;
        }
        int total = 0;
        for (int index : indexes) {
            total += source.length(index);
        }
        reserve(total);
        for (int index : indexes) {
            add(source.bytes, source.start(index), source.length(index));
        }
    }

    void truncate(int kept) {
        size = kept;
    }

    public boolean isBinary() {
        return binary;
    }

    public int size() {
        return size;
    }

    public long number(int index) {
        return numbers[index];
    }

    public byte[] bytes() {
        return bytes;
    }

    /** The length of all byte strings together. */
    public int byteCount() {
        return binary ? starts[size] : 0;
    }

    public int start(int index) {
        return starts[index];
    }

    public int end(int index) {
        return starts[index + 1];
    }

    public int length(int index) {
        return starts[index + 1] - starts[index];
    }

    /** Whether two values that have the same hash are equal. */
    public boolean confirmsEqual(int a, int b) {
        return !binary
                || (length(a) == length(b)
                        && (length(a) <= Long.BYTES
                                || Arrays.equals(bytes, start(a), end(a), bytes, start(b), end(b))));
    }

    /** For each value, a number itself or the {@link #hash} of a byte string. */
    public ValueBuffer hashes() {
        if (!binary) {
            return this;
        }
        ValueBuffer hashes = new ValueBuffer(false, size, 0);
        for (int i = 0; i < size; i++) {
            hashes.numbers[i] = hash(bytes, starts[i], starts[i + 1]);
        }
        hashes.size = size;
        return hashes;
    }

    /**
     * This function is part of the file format, as is {@link #mix}. Strings of one length, up to eight bytes, never share
     * a hash.
     */
    public static long hash(byte[] bytes, int from, int end) {
        int at = from;
        long hash = mix(0, end - at);
        for (; at + Long.BYTES <= end; at += Long.BYTES) {
            hash = mix(hash, (long) WORD.get(bytes, at));
        }
        long tail = 0;
        if (at + Long.BYTES <= bytes.length) {
            tail = (long) WORD.get(bytes, at) & ~(-1L << (8 * (end - at)));
        } else {
            for (int i = end - 1; i >= at; i--) {
                tail = (tail << 8) | (bytes[i] & 0xff);
            }
        }
        return mix(hash, tail);
    }

    /** This function is one-to-one in each argument, so a single changed word always changes the result. */
    public static long mix(long hash, long word) {
        long product = (hash + word + 1) * 0x9E3779B97F4A7C15L;
        return product ^ (product >>> 32);
    }

    static int grown(int capacity) {
        return capacity + (capacity >> 1) + 16;
    }
}
