package io.shardline.archiver.text;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;

class TextBufferTest {
    private final TextBuffer buffer = new TextBuffer();

    @RepeatedTest(3)
    void theTextParsesBackToTheValue(RepetitionInfo repetition) {
        Random random = new Random(repetition.getCurrentRepetition());
        for (int i = 0; i < 10_000; i++) {
            long number = random.nextLong() >> random.nextInt(64);
            int scale = random.nextInt(19);
            BigDecimal decimal = BigDecimal.valueOf(number, scale);
            assertThat(text(out -> out.decimal(number, scale))).isEqualTo(decimal.toPlainString());

            double real = i % 2 == 0 ? decimal.doubleValue() : Double.longBitsToDouble(random.nextLong());
            assertThat(Double.valueOf(text(out -> out.float8(real)))).isEqualTo(Double.valueOf(real));

            long micros = number % 60_000_000_000_000_000L;
            assertThat(OffsetDateTime.parse(text(out -> out.timestamptz(micros)).replace(' ', 'T') + ":00")
                            .toInstant())
                    .isEqualTo(Instant.EPOCH.plus(micros, ChronoUnit.MICROS));
        }
    }

    /** Appends, so that writers meet the buffer's end at many places. */
    private String text(Consumer<TextBuffer> writer) {
        if (buffer.length() > 1000) {
            buffer.truncate(0);
        }
        int start = buffer.length();
        writer.accept(buffer);
        return buffer.toString().substring(start);
    }
}
