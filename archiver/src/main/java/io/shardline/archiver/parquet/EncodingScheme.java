package io.shardline.archiver.parquet;

import io.shardline.archiver.column.ColumnLayout;
import java.util.List;
import org.apache.parquet.column.Encoding;

/** The ways to encode a chunk's values. BYTE_STREAM_SPLIT is not among them, because Spark 3.5 cannot read it. */
enum EncodingScheme {
    DICTIONARY(Encoding.RLE_DICTIONARY),
    /** Ids padded to 1, 2, 4, 8 or 16 bits: zstd codes whole bytes, so skewed ids end up smaller this way. */
    ALIGNED_DICTIONARY(Encoding.RLE_DICTIONARY),
    PLAIN(Encoding.PLAIN),
    DELTA(Encoding.DELTA_BINARY_PACKED),

    DELTA_LENGTH(Encoding.DELTA_LENGTH_BYTE_ARRAY);

    private final Encoding encoding;

    EncodingScheme(Encoding encoding) {
        this.encoding = encoding;
    }

    Encoding encoding() {
        return encoding;
    }

    boolean usesDictionary() {
        return encoding.usesDictionary();
    }

    /** The schemes that need no dictionary, with the likeliest winner first. */
    static List<EncodingScheme> direct(ColumnLayout layout) {
        return switch (layout.physical()) {
            case INT32, INT64 -> List.of(DELTA, PLAIN);
            case BINARY -> List.of(DELTA_LENGTH);
            default -> List.of(PLAIN);
        };
    }
}
