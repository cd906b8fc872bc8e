package io.shardline.archiver.input;

import com.github.luben.zstd.Zstd;
import io.airlift.compress.lz4.Lz4Decompressor;
import io.airlift.compress.snappy.SnappyDecompressor;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.GZIPInputStream;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DataPage;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.DataPageV2;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.DictionaryPageHeader;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Util;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.jspecify.annotations.Nullable;

/** The pages of one row group, each read and decompressed when it is needed, within a limit on memory. */
final class RowGroupPages implements PageReadStore {
    private final FileChannel file;
    private final long rows;
    private final long memory;
    private final Map<ColumnPath, ColumnChunkMetaData> chunks = new HashMap<>();
    private long held;

    RowGroupPages(FileChannel file, BlockMetaData group, long memory) {
        this.file = file;
        this.memory = memory;
        rows = group.getRowCount();
        group.getColumns().forEach(chunk -> chunks.put(chunk.getPath(), chunk));
    }

    @Override
    public long getRowCount() {
        return rows;
    }

    @Override
    public PageReader getPageReader(ColumnDescriptor column) {
        ColumnChunkMetaData chunk = chunks.get(ColumnPath.get(column.getPath()));
        if (chunk == null || chunk.getValueCount() < rows) {
            throw UnreadableParquet.damaged("a row group lacks values of " + Arrays.toString(column.getPath()), null);
        }
        return new ColumnPages(chunk);
    }

    private void hold(long bytes) {
        held += bytes;
        if (held > memory) {
            throw new UnreadableParquet(
                    "one page of each column takes more than " + (memory >> 20) + " MB, an eighth of Java's heap",
                    "Write it with smaller row groups or pages, or raise -Xmx",
                    null);
        }
    }

    private static Encoding encoding(org.apache.parquet.format.Encoding stored) {
        return Encoding.valueOf(stored.name());
    }

    @SuppressWarnings("ArrayRecordComponent") // pages are never compared
    private record Page(PageHeader header, byte[] stored) {}

    /** A page's header does not say how long it is, so the place of the next page follows from what was read. */
    private static final class Buffered extends BufferedInputStream {
        Buffered(InputStream in) {
            super(in);
        }

        int readAhead() {
            return count - pos;
        }
    }

    private final class ColumnPages implements PageReader {
        private final ColumnChunkMetaData chunk;
        private long offset;
        private long pageBytes;

        /** The first page, if it turned out to be no dictionary. */
        private @Nullable Page waiting;

        ColumnPages(ColumnChunkMetaData chunk) {
            this.chunk = chunk;
            // Some writers give 0 for the data of a chunk whose dictionary comes first.
            offset = chunk.getStartingPos() > 0 ? chunk.getStartingPos() : chunk.getDictionaryPageOffset();
        }

        @Override
        public long getTotalValueCount() {
            return chunk.getValueCount();
        }

        @Override
        public @Nullable DictionaryPage readDictionaryPage() {
            Page page = nextPage();
            DictionaryPageHeader dictionary = page.header().getDictionary_page_header();
            if (dictionary == null) {
                waiting = page;
                return null;
            }
            int size = page.header().getUncompressed_page_size();
            if (dictionary.getNum_values() > size) {
                throw damaged("a dictionary has more values than bytes", null);
            }
            // A dictionary stays in memory beside the pages that follow it.
            pageBytes = 0;
            return new DictionaryPage(
                    decompressed(page.stored(), 0, size),
                    dictionary.getNum_values(),
                    encoding(dictionary.getEncoding()));
        }

        @Override
        public DataPage readPage() {
            Page page = waiting == null ? nextPage() : waiting;
            waiting = null;
            int size = page.header().getUncompressed_page_size();
            DataPageHeader v1 = page.header().getData_page_header();
            if (v1 == null) {
                return secondVersion(page, size);
            }
            return new DataPageV1(
                    decompressed(page.stored(), 0, size),
                    v1.getNum_values(),
                    size,
                    null,
                    encoding(v1.getRepetition_level_encoding()),
                    encoding(v1.getDefinition_level_encoding()),
                    encoding(v1.getEncoding()));
        }

        /** In a page of version 2, the levels are never compressed, and the values need not be. */
        private DataPage secondVersion(Page page, int size) {
            DataPageHeaderV2 v2 = page.header().getData_page_header_v2();
            if (v2 == null) {
                throw damaged("a page holds no data", null);
            }
            int repetitions = v2.getRepetition_levels_byte_length();
            int levels = repetitions + v2.getDefinition_levels_byte_length();
            if (repetitions < 0 || levels < repetitions || levels > size) {
                throw damaged("a page's levels do not fit in it", null);
            }
            return DataPageV2.uncompressed(
                    v2.getNum_rows(),
                    v2.getNum_nulls(),
                    v2.getNum_values(),
                    BytesInput.from(page.stored(), 0, repetitions),
                    BytesInput.from(page.stored(), repetitions, levels - repetitions),
                    encoding(v2.getEncoding()),
                    v2.isIs_compressed() && size > levels
                            ? decompressed(page.stored(), levels, size - levels)
                            : BytesInput.from(page.stored(), levels, size - levels),
                    null);
        }

        private Page nextPage() {
            try {
                // The stream is not closed, since that would close the file.
                Buffered in = new Buffered(Channels.newInputStream(file.position(offset)));
                PageHeader header = Util.readPageHeader(in);
                int length = header.getCompressed_page_size();
                hold(Math.max(length, header.getUncompressed_page_size()) - pageBytes);
                pageBytes = Math.max(length, header.getUncompressed_page_size());
                byte[] stored = in.readNBytes(length);
                offset = file.position() - in.readAhead();
                if (stored.length < length || (header.isSetCrc() && header.getCrc() != checksum(stored))) {
                    throw damaged("a page is cut short, or its checksum is wrong", null);
                }
                return new Page(header, stored);
            } catch (IOException e) {
                throw damaged(String.valueOf(e.getMessage()), e);
            }
        }

        private static int checksum(byte[] bytes) {
            CRC32 crc = new CRC32();
            crc.update(bytes);
            return (int) crc.getValue();
        }

        private BytesInput decompressed(byte[] stored, int from, int size) {
            byte[] page = new byte[size];
            int length = stored.length - from;
            long produced = switch (chunk.getCodec()) {
                case UNCOMPRESSED -> {
                    System.arraycopy(stored, from, page, 0, Math.min(length, size));
                    yield length;
                }
                case SNAPPY -> new SnappyDecompressor().decompress(stored, from, length, page, 0, size);
                case LZ4_RAW -> new Lz4Decompressor().decompress(stored, from, length, page, 0, size);
                case ZSTD -> Zstd.decompressByteArray(page, 0, size, stored, from, length);
                case GZIP -> gunzip(new ByteArrayInputStream(stored, from, length), page);
                default ->
                    throw new UnreadableParquet(
                            "it is compressed with " + chunk.getCodec(),
                            "Write it with snappy, zstd, gzip or lz4_raw",
                            null);
            };
            if (produced != size) {
                throw damaged("a page has another size than its header says", null);
            }
            return BytesInput.from(page);
        }

        /** Reading on to the end makes gzip compare its checksum. */
        private int gunzip(InputStream stored, byte[] page) {
            try (InputStream in = new GZIPInputStream(stored)) {
                return in.readNBytes(page, 0, page.length) + (in.read() < 0 ? 0 : 1);
            } catch (IOException e) {
                throw damaged(String.valueOf(e.getMessage()), e);
            }
        }

        private UnreadableParquet damaged(String reason, @Nullable Throwable cause) {
            return UnreadableParquet.damaged("in column " + chunk.getPath().toDotString() + ", " + reason, cause);
        }
    }
}
