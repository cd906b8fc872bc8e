package io.shardline.archiver.parquet;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.apache.parquet.bytes.ByteBufferAllocator;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.parquet.column.values.ValuesWriter;
import org.apache.parquet.column.values.delta.DeltaBinaryPackingValuesWriterForInteger;
import org.apache.parquet.column.values.delta.DeltaBinaryPackingValuesWriterForLong;
import org.apache.parquet.column.values.plain.BooleanPlainValuesWriter;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** Parquet's encodings, each turning a range of values into the parts of a page. */
final class Encoders {
    private static final ByteBufferAllocator HEAP = HeapByteBufferAllocator.getInstance();
    private static final int SLAB = 1 << 10;
    private static final int PAGE = 1 << 20;

    /** Larger than the usual 128 and 4: fewer headers, and readers unpack longer stretches at once. */
    private static final int DELTA_BLOCK = 2048;

    private static final int DELTA_MINIBLOCKS = 8;

    private Encoders() {}

    static List<ByteBuffer> plain(ColumnLayout layout, ValueBuffer values, int from, int to) throws IOException {
        if (layout.physical() == PrimitiveTypeName.BOOLEAN) {
            ValuesWriter writer = new BooleanPlainValuesWriter();
            for (int i = from; i < to; i++) {
                writer.writeBoolean(values.number(i) != 0);
            }
            return List.of(buffer(writer.getBytes()));
        }
        if (layout.physical() == PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY) {
            return List.of(slice(values, from, to));
        }
        int width = layout.width();
        ByteBuffer out = littleEndian((to - from) * width
                + (layout.isBinary() ? slice(values, from, to).remaining() : 0));
        for (int i = from; i < to; i++) {
            if (layout.isBinary()) {
                out.putInt(values.length(i)).put(values.bytes(), values.start(i), values.length(i));
            } else if (width == Long.BYTES) {
                out.putLong(values.number(i));
            } else {
                out.putInt((int) values.number(i));
            }
        }
        return List.of(out.flip());
    }

    static List<ByteBuffer> delta(ColumnLayout layout, ValueBuffer values, int from, int to) throws IOException {
        if (layout.width() == Long.BYTES) {
            var writer = new DeltaBinaryPackingValuesWriterForLong(DELTA_BLOCK, DELTA_MINIBLOCKS, SLAB, PAGE, HEAP);
            for (int i = from; i < to; i++) {
                writer.writeLong(values.number(i));
            }
            return List.of(buffer(writer.getBytes()));
        }
        var writer = new DeltaBinaryPackingValuesWriterForInteger(DELTA_BLOCK, DELTA_MINIBLOCKS, SLAB, PAGE, HEAP);
        for (int i = from; i < to; i++) {
            writer.writeInteger((int) values.number(i));
        }
        return List.of(buffer(writer.getBytes()));
    }

    /** The strings are not copied, which matters when one has 50 MB. */
    static List<ByteBuffer> deltaLength(ValueBuffer values, int from, int to) throws IOException {
        var lengths = new DeltaBinaryPackingValuesWriterForInteger(SLAB, PAGE, HEAP);
        for (int i = from; i < to; i++) {
            lengths.writeInteger(values.length(i));
        }
        return List.of(buffer(lengths.getBytes()), slice(values, from, to));
    }

    static List<ByteBuffer> dictionaryIds(int[] ids, int width, int from, int to) {
        return List.of(ByteBuffer.wrap(new byte[] {(byte) width}), HybridEncoder.encode(ids, from, to, width));
    }

    /** The repetition and definition levels of a range of slots, which open a data page. */
    static List<ByteBuffer> levels(Chunk chunk, int from, int to) throws IOException {
        return chunk.layout().list()
                ? List.of(levelBits(chunk, from, to, 2, 1), levelBits(chunk, from, to, 0, 2))
                : List.of(levelBits(chunk, from, to, 0, 1));
    }

    /** The definition levels of a page with no NULLs, or with nothing else: a single run. */
    static ByteBuffer oneLevel(int level, int slots) throws IOException {
        return buffer(BytesInput.concat(
                BytesInput.fromUnsignedVarInt(slots << 1), BytesInput.from(new byte[] {(byte) level})));
    }

    private static ByteBuffer levelBits(Chunk chunk, int from, int to, int shift, int width) throws IOException {
        int[] levels = new int[to - from];
        for (int i = 0; i < levels.length; i++) {
            levels[i] = (chunk.slot(from + i) >> shift) & Chunk.DEFINITION_MASK;
        }
        return withLength(BytesInput.from(HybridEncoder.encode(levels, 0, levels.length, width)));
    }

    private static ByteBuffer withLength(BytesInput bytes) throws IOException {
        return buffer(BytesInput.concat(BytesInput.fromInt((int) bytes.size()), bytes));
    }

    private static ByteBuffer slice(ValueBuffer values, int from, int to) {
        return ByteBuffer.wrap(values.bytes(), values.start(from), values.start(to) - values.start(from));
    }

    private static ByteBuffer littleEndian(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static ByteBuffer buffer(BytesInput bytes) throws IOException {
        var out = new ByteArrayOutputStream((int) bytes.size());
        bytes.writeAllTo(out);
        return ByteBuffer.wrap(out.toByteArray());
    }
}
