package io.shardline.archiver.parquet;

import com.github.luben.zstd.EndDirective;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import io.shardline.archiver.column.ValueBuffer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.parquet.bytes.BytesInput;

/** Compresses each page into one zstd frame with a checksum, so that any reader notices damage. */
final class ZstdPages {
    /** A part this large gets a block, and so a code table, of its own: the parts of a page differ in kind. */
    private static final int OWN_BLOCK_BYTES = 512;

    private static final int PIECE_BYTES = 128 << 10;

    private static final int SAMPLE_BYTES = 256 << 10;

    /** Rows repeat each other from far apart, so a match may lie anywhere in the page. */
    private static final int WINDOW_LOG = 24;

    /** Medium effort takes a third of the time, and is chosen if its result is at most this much larger. */
    private static final double ACCEPTED_LOSS = 1.045;

    private ZstdPages() {}

    record Compressed(BytesInput bytes, int rawSize) {}

    /** How hard to look for repeats. */
    enum Effort {
        /** Among numbers, short matches occur by chance, and cost more than the bytes that they replace. */
        NUMBERS(1, 7),

        MEDIUM(4, 6),
        HIGH(7, 6);

        private final int level;
        private final int shortestMatch;

        Effort(int level, int shortestMatch) {
            this.level = level;
            this.shortestMatch = shortestMatch;
        }
    }

    /** Tries a sample of the strings. The high effort pays only for some. */
    static Effort effortFor(ValueBuffer strings) {
        if (strings.byteCount() < 4 * SAMPLE_BYTES) {
            return Effort.HIGH;
        }
        ByteBuffer sample = ByteBuffer.wrap(strings.bytes(), strings.byteCount() / 2, SAMPLE_BYTES);
        ToLongFunction<Effort> size =
                effort -> compress(List.of(sample.duplicate()), effort).bytes().size();
        return (double) size.applyAsLong(Effort.MEDIUM) < ACCEPTED_LOSS * (double) size.applyAsLong(Effort.HIGH)
                ? Effort.MEDIUM
                : Effort.HIGH;
    }

    static Compressed compress(List<ByteBuffer> parts, Effort effort) {
        try (ZstdCompressCtx context = new ZstdCompressCtx()) {
            context.setChecksum(true)
                    .setLevel(effort.level)
                    .setMinMatch(effort.shortestMatch)
                    .setWindowLog(WINDOW_LOG);
            return compress(parts, context);
        }
    }

    private static Compressed compress(List<ByteBuffer> parts, ZstdCompressCtx context) {
        int rawSize =
                Math.toIntExact(parts.stream().mapToLong(ByteBuffer::remaining).sum());

        context.setPledgedSrcSize(rawSize);
        ByteBuffer piece = ByteBuffer.allocate((int) Math.min(PIECE_BYTES, Zstd.compressBound(rawSize)));
        List<BytesInput> pieces = new ArrayList<>();
        for (int i = 0; i < parts.size(); i++) {
            ByteBuffer part = parts.get(i);
            EndDirective directive = i == parts.size() - 1
                    ? EndDirective.END
                    : part.remaining() >= OWN_BLOCK_BYTES ? EndDirective.FLUSH : EndDirective.CONTINUE;
            boolean done;
            do {
                boolean flushed = context.compressByteBufferStream(piece, part, directive);
                done = !part.hasRemaining() && (flushed || directive == EndDirective.CONTINUE);
                if (!piece.hasRemaining() || (done && directive == EndDirective.END)) {
                    pieces.add(BytesInput.from(Arrays.copyOf(piece.array(), piece.position())));
                    piece.clear();
                }
            } while (!done);
        }
        return new Compressed(BytesInput.concat(pieces), rawSize);
    }
}
