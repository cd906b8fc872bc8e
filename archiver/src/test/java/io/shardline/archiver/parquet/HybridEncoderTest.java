package io.shardline.archiver.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Arrays;
import java.util.Random;
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.column.values.rle.RunLengthBitPackingHybridDecoder;
import org.junit.jupiter.api.Test;

class HybridEncoderTest {
    @Test
    void parquetJavaReadsBackAnyMixOfRunsAtAnyWidth() throws IOException {
        Random random = new Random(17);
        for (int round = 0; round < 2000; round++) {
            int width = 1 + round % 24;
            int[] values = new int[1 + random.nextInt(400)];
            int longest = 1 + random.nextInt(100);
            for (int at = 0, end; at < values.length; at = end) {
                end = Math.min(values.length, at + 1 + random.nextInt(longest));
                Arrays.fill(values, at, end, random.nextInt(1 << width));
            }
            int from = random.nextInt(values.length);
            var decoder = new RunLengthBitPackingHybridDecoder(
                    width, ByteBufferInputStream.wrap(HybridEncoder.encode(values, from, values.length, width)));
            int[] decoded = new int[values.length - from];
            for (int i = 0; i < decoded.length; i++) {
                decoded[i] = decoder.readInt();
            }
            assertThat(decoded).isEqualTo(Arrays.copyOfRange(values, from, values.length));
        }
    }
}
