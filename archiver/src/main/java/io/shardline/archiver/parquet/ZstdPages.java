package io.shardline.archiver.parquet;

import com.github.luben.zstd.EndDirective;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.parquet.bytes.BytesInput;

/** Compresses each page into one zstd frame with a checksum, so that any reader notices damage. */
final class ZstdPages {
    /** A part this large gets a block, and so a code table, of its own: the parts of a page differ in kind. */
    private static final int OWN_BLOCK_BYTES = 512;

    private static final int PIECE_BYTES = 128 << 10;

    private ZstdPages() {}

    record Compressed(BytesInput bytes, int rawSize) {}

    /** What a page holds decides how hard it pays to look for repeats. */
    enum Content {
        /** Among numbers, short matches occur by chance, and cost more than the bytes that they replace. */
        NUMBERS(context -> context.setLevel(1).setMinMatch(7)),
        /** Rows repeat each other from far apart. Level 1 takes a quarter of the time, for files that are 6% larger. */
        STRINGS(context -> context.setLevel(7).setMinMatch(6).setWindowLog(24));

        @SuppressWarnings("ImmutableEnumChecker") // the lambdas hold no state
        private final Consumer<ZstdCompressCtx> settings;

        Content(Consumer<ZstdCompressCtx> settings) {
            this.settings = settings;
        }
    }

    static Compressed compress(List<ByteBuffer> parts, Content content) {
        try (ZstdCompressCtx context = new ZstdCompressCtx()) {
            content.settings.accept(context.setChecksum(true));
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
