package io.shardline.archiver.parquet;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ColumnDigest;
import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import io.shardline.archiver.parquet.ChunkEncoder.Page;
import io.shardline.archiver.parquet.ZstdPages.Compressed;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.jspecify.annotations.Nullable;

/** One column of the file being written. Columns encode side by side, and are then written in order. */
final class ColumnWriter {
    /** An encoding is chosen afresh this often, in row groups. */
    private static final int CHOOSE_EVERY = 8;

    private final ColumnDescriptor descriptor;
    private final boolean wantsBloom;
    private ColumnDigest digest;
    private @Nullable EncodingScheme scheme;
    private int groups;

    record Encoded(
            Encoding encoding,
            @Nullable DictionaryPage dictionary,
            List<Page> pages,
            Statistics<?> statistics,
            @Nullable BloomFilter bloom) {}

    ColumnWriter(ColumnDescriptor descriptor, ColumnLayout layout, boolean bloom) {
        this.descriptor = descriptor;
        wantsBloom = bloom && ChunkFilters.applyTo(layout);
        digest = ColumnDigest.empty(layout);
    }

    ColumnDigest digest() {
        return digest;
    }

    Encoded encode(Chunk chunk, boolean roomForBloom) {
        ValueBuffer hashes = chunk.values().hashes();
        ColumnDigest own = ColumnDigest.of(chunk, hashes);
        digest = digest.then(own);
        try {
            ChunkEncoder encoder = new ChunkEncoder(chunk, hashes, groups++ % CHOOSE_EVERY == 0 ? null : scheme);
            scheme = chunk.values().size() == 0 ? null : encoder.scheme();
            DictionaryPage dictionary = null;
            if (encoder.scheme().usesDictionary()) {
                Compressed page = encoder.dictionaryPage();
                dictionary = new DictionaryPage(
                        page.bytes(), page.rawSize(), encoder.distinct().size(), Encoding.PLAIN);
            }
            return new Encoded(
                    encoder.scheme().encoding(),
                    dictionary,
                    encoder.dataPages(),
                    ChunkFilters.statistics(descriptor.getPrimitiveType(), chunk, own, encoder.distinct()),
                    wantsBloom && roomForBloom ? ChunkFilters.bloom(chunk.layout(), encoder.distinct()) : null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void write(Encoded chunk, ParquetFileWriter file) throws IOException {
        file.startColumn(
                descriptor, chunk.pages().stream().mapToLong(Page::slots).sum(), CompressionCodecName.ZSTD);
        if (chunk.dictionary() != null) {
            file.writeDictionaryPage(chunk.dictionary());
        }
        for (Page page : chunk.pages()) {
            file.writeDataPage(
                    page.slots(),
                    page.data().rawSize(),
                    page.data().bytes(),
                    Statistics.createStats(descriptor.getPrimitiveType()),
                    page.rows(),
                    Encoding.RLE,
                    Encoding.RLE,
                    chunk.encoding());
        }
        // Despite its name, this sets the chunk's statistics and leaves the pages without any.
        file.invalidateStatistics(chunk.statistics());
        if (chunk.bloom() != null) {
            file.addBloomFilterForPath(ColumnPath.get(descriptor.getPath()), chunk.bloom());
        }
        file.endColumn();
    }
}
