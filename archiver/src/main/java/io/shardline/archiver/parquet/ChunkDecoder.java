package io.shardline.archiver.parquet;

import com.github.luben.zstd.Zstd;
import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.ValuesType;
import org.apache.parquet.column.values.ValuesReader;
import org.apache.parquet.column.values.rle.RunLengthBitPackingHybridDecoder;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Util;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** Decodes the pages of one chunk with parquet-java's readers. */
final class ChunkDecoder {
    /** A damaged count must not decide how much is allocated. */
    private static final int MAX_EXPECTED_SLOTS = 1 << 20;

    private final ColumnLayout layout;
    private final int expected;
    private final Chunk chunk;
    private final ValueBuffer values;
    private final ValueBuffer dictionary;

    /** With {@code hashing}, each byte string is only hashed, so a dictionary's entries are not copied for each row. */
    private ChunkDecoder(ColumnLayout layout, int slots, boolean hashing) {
        this.layout = layout;
        chunk = new Chunk(layout, 0, 0);
        values = hashing ? new ValueBuffer(false, 0, 0) : chunk.values();
        dictionary = new ValueBuffer(values.isBinary(), 0, 0);
        expected = Math.min(slots, MAX_EXPECTED_SLOTS);
    }

    static Chunk decode(byte[] pages, ColumnLayout layout, int slots) throws IOException {
        return new ChunkDecoder(layout, slots, false).read(pages).chunk;
    }

    /** A chunk whose values may have been left out, and their hashes. */
    record Hashed(Chunk chunk, ValueBuffer hashes) {}

    static Hashed hash(byte[] pages, ColumnLayout layout, int slots) throws IOException {
        ChunkDecoder decoder = new ChunkDecoder(layout, slots, layout.isBinary() && !layout.hasRange()).read(pages);
        return new Hashed(decoder.chunk, decoder.values.hashes());
    }

    private ChunkDecoder read(byte[] pages) throws IOException {
        ByteArrayInputStream in = new ByteArrayInputStream(pages);
        while (in.available() > 0) {
            PageHeader header = Util.readPageHeader(in);
            ByteBufferInputStream page = decompress(header, pages, pages.length - in.available());
            in.skipNBytes(header.getCompressed_page_size());
            if (header.isSetDictionary_page_header()) {
                int count = header.getDictionary_page_header().getNum_values();
                readValues(Encoding.PLAIN, count, page, dictionary);
            } else {
                readDataPage(header.getData_page_header(), page);
            }
        }
        return this;
    }

    private static ByteBufferInputStream decompress(PageHeader header, byte[] pages, int at) throws IOException {
        int length = header.getCompressed_page_size();
        if (length <= 0
                || length > pages.length - at
                || Zstd.getFrameContentSize(pages, at, length) != header.getUncompressed_page_size()) {
            throw new IOException("a page is damaged");
        }
        byte[] page = new byte[header.getUncompressed_page_size()];
        Zstd.decompressByteArray(page, 0, page.length, pages, at, length);
        return ByteBufferInputStream.wrap(ByteBuffer.wrap(page));
    }

    private void readDataPage(DataPageHeader header, ByteBufferInputStream page) throws IOException {
        int count = readLevels(header.getNum_values(), page);
        if (count == 0) {
            return;
        }
        values.expect(expected);
        Encoding encoding = Encoding.valueOf(header.getEncoding().name());
        if (encoding.usesDictionary()) {
            readIds(count, page);
        } else {
            readValues(encoding, count, page, values);
        }
    }

    /** Returns how many of the slots have a value. */
    private int readLevels(int slots, ByteBufferInputStream page) throws IOException {
        var repetitions = layout.list()
                ? new RunLengthBitPackingHybridDecoder(1, ByteBufferInputStream.wrap(section(page)))
                : null;
        ByteBuffer levels = section(page);
        for (int level = 0; repetitions == null && level <= 1; level++) {
            if (levels.equals(Encoders.oneLevel(level, slots))) {
                chunk.addSlots(level, slots);
                return level * slots;
            }
        }
        var definitions =
                new RunLengthBitPackingHybridDecoder(layout.list() ? 2 : 1, ByteBufferInputStream.wrap(levels));
        int present = layout.present();
        int count = 0;
        for (int i = 0; i < slots; i++) {
            int level = definitions.readInt();
            chunk.addSlot(repetitions == null ? level : level | (repetitions.readInt() * Chunk.CONTINUES));
            count += level == present ? 1 : 0;
        }
        return count;
    }

    private static ByteBuffer section(ByteBufferInputStream page) throws IOException {
        return page.slice(BytesUtils.readIntLittleEndian(page));
    }

    private void readIds(int count, ByteBufferInputStream page) throws IOException {
        var decoder = new RunLengthBitPackingHybridDecoder(page.read(), page);
        int[] ids = new int[count];
        for (int i = 0; i < count; i++) {
            ids[i] = decoder.readInt();
        }
        values.addAll(dictionary, ids);
    }

    private void readValues(Encoding encoding, int count, ByteBufferInputStream page, ValueBuffer into)
            throws IOException {
        if (encoding == Encoding.PLAIN && !layout.isBinary() && layout.physical() != PrimitiveTypeName.BOOLEAN) {
            // parquet-java reads these byte by byte.
            ByteBuffer numbers = page.slice(count * layout.width()).order(ByteOrder.LITTLE_ENDIAN);
            while (numbers.hasRemaining()) {
                into.add(layout.width() == Long.BYTES ? numbers.getLong() : numbers.getInt());
            }
            return;
        }
        into.reserve(page.available());
        var column = new ColumnDescriptor(new String[] {"value"}, layout.leaf("value"), 0, 1);
        ValuesReader reader = encoding.getValuesReader(column, ValuesType.VALUES);
        reader.initFromPage(count, page);
        for (int i = 0; i < count; i++) {
            switch (layout.physical()) {
                case BOOLEAN -> into.add(reader.readBoolean() ? 1 : 0);
                case INT32 -> into.add(reader.readInteger());
                case INT64 -> into.add(reader.readLong());
                case FLOAT -> into.add(Float.floatToRawIntBits(reader.readFloat()));
                case DOUBLE -> into.add(Double.doubleToRawLongBits(reader.readDouble()));
                default -> {
                    ByteBuffer value = reader.readBytes().toByteBuffer();
                    int from = value.arrayOffset() + value.position();
                    if (into.isBinary()) {
                        into.add(value.array(), from, value.remaining());
                    } else {
                        into.add(ValueBuffer.hash(value.array(), from, from + value.remaining()));
                    }
                }
            }
        }
    }
}
