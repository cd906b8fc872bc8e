package io.shardline.archiver.parquet;

import io.shardline.archiver.column.Chunk;
import io.shardline.archiver.column.ColumnDigest;
import io.shardline.archiver.column.ColumnLayout;
import io.shardline.archiver.column.ValueBuffer;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/**
 * The statistics and Bloom filters that let readers skip a chunk. Floats get neither, because a reader would skip a NaN
 * or a negative zero that matches.
 */
final class ChunkFilters {
    private static final int MAX_BOUND_BYTES = 128;
    private static final double FALSE_POSITIVES = 0.01;

    private ChunkFilters() {}

    static boolean applyTo(ColumnLayout layout) {
        return !layout.isFloating() && !layout.list() && layout.physical() != PrimitiveTypeName.BOOLEAN;
    }

    static Statistics<?> statistics(PrimitiveType type, Chunk chunk, ColumnDigest digest, ValueBuffer distinct) {
        ColumnLayout layout = chunk.layout();
        Statistics<?> statistics = Statistics.createStats(type);
        statistics.setNumNulls(chunk.slotCount() - chunk.values().size());
        if (!applyTo(layout) || distinct.byteCount() > (long) distinct.size() * MAX_BOUND_BYTES) {
            return statistics;
        }
        ValueBuffer range = layout.hasRange() ? digest.range() : ColumnDigest.rangeOf(layout, distinct);
        for (int i = 0; i < range.size() && range.byteCount() <= 2 * MAX_BOUND_BYTES; i++) {
            if (layout.isBinary()) {
                statistics.updateStats(binary(range, i));
            } else if (layout.width() == Long.BYTES) {
                statistics.updateStats(range.number(i));
            } else {
                statistics.updateStats((int) range.number(i));
            }
        }
        return statistics;
    }

    static BloomFilter bloom(ColumnLayout layout, ValueBuffer distinct) {
        int bits = BlockSplitBloomFilter.optimalNumOfBits(Math.max(1, distinct.size()), FALSE_POSITIVES);
        BloomFilter filter = new BlockSplitBloomFilter(bits / Byte.SIZE);
        for (int i = 0; i < distinct.size(); i++) {
            if (layout.isBinary()) {
                filter.insertHash(filter.hash(binary(distinct, i)));
            } else if (layout.width() == Long.BYTES) {
                filter.insertHash(filter.hash(distinct.number(i)));
            } else {
                filter.insertHash(filter.hash((int) distinct.number(i)));
            }
        }
        return filter;
    }

    private static Binary binary(ValueBuffer values, int index) {
        return Binary.fromConstantByteArray(values.bytes(), values.start(index), values.length(index));
    }
}
