package io.shardline.archiver.parquet;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Parquet's mix of runs and bit-packing, for dictionary ids and levels. It packs a whole stretch at once, which is several
 * times faster than parquet-java's encoder, and leaves short runs to zstd.
 */
final class HybridEncoder {
    /** Values are packed in groups of eight. */
    private static final int GROUP = 8;

    private static final int SHORTEST_RUN = 4 * GROUP;

    private final int[] values;
    private final int width;
    private final ByteBuffer out;

    private HybridEncoder(int[] values, int width, int count) {
        this.values = values;
        this.width = width;
        int headers = 2 * (count / SHORTEST_RUN + 1);
        out = ByteBuffer.allocate((count / GROUP + 1) * width + headers * (5 + Integer.BYTES) + Long.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Each value has at most {@code width} bits. */
    static ByteBuffer encode(int[] values, int from, int to, int width) {
        HybridEncoder encoder = new HybridEncoder(values, width, to - from);
        int packedFrom = from;
        for (int at = from; at < to; ) {
            int end = at + SHORTEST_RUN <= to ? encoder.endOfRun(at, to) : at;
            if (end - at >= SHORTEST_RUN) {
                encoder.pack(packedFrom, at);
                encoder.run(values[at], end - at);
                packedFrom = end;
                at = end;
            } else {
                at += 2 * GROUP;
            }
        }
        encoder.pack(packedFrom, to);
        return encoder.out.flip();
    }

    private int endOfRun(int from, int to) {
        int end = from + 1;
        while (end < to && values[end] == values[from]) {
            end++;
        }
        return end;
    }

    private void run(int value, int count) {
        header(count << 1);
        for (int shift = 0; shift < width; shift += Byte.SIZE) {
            out.put((byte) (value >>> shift));
        }
    }

    /** Only the last stretch may end within a group, which zeros then fill. */
    private void pack(int from, int to) {
        if (from == to) {
            return;
        }
        int groups = (to - from + GROUP - 1) / GROUP;
        header(groups << 1 | 1);
        int end = out.position() + groups * width;
        long bits = 0;
        int filled = 0;
        for (int i = from; i < to; i++) {
            bits |= (long) values[i] << filled;
            filled += width;
            if (filled >= Integer.SIZE) {
                out.putInt((int) bits);
                bits >>>= Integer.SIZE;
                filled -= Integer.SIZE;
            }
        }
        out.putInt((int) bits).position(end);
    }

    private void header(int value) {
        int rest = value;
        for (; rest >= 0x80; rest >>>= 7) {
            out.put((byte) (rest | 0x80));
        }
        out.put((byte) rest);
    }
}
