package io.shardline.query.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.query.sql.SelectParser;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ColumnBoundsTest {
    /** File 0 holds the ids 0 to 9, file 1 the ids 10 to 19, and so on up to file 4. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            id = 25                          | [2]
            id < 10                          | [0]
            id <= 10                         | [0, 1]
            39 < id                          | [4]
            id > 38.5                        | [3, 4]
            id BETWEEN 15 AND 20 AND x = 1   | [1, 2]
            id IN (12, 31)                   | [1, 2, 3]
            id = ANY ('{3,14}'::bigint[])    | [0, 1]
            id = 5 OR id = 15                | [0, 1]
            id > 30 AND id < 20              | []
            id = ANY ('{}'::bigint[])        | []
            id = 5 OR x = 1                  | [0, 1, 2, 3, 4]
            NOT (id = 5)                     | [0, 1, 2, 3, 4]
            id <> 5                          | [0, 1, 2, 3, 4]
            id = x                           | [0, 1, 2, 3, 4]
            id + 10 = 15                     | [0, 1, 2, 3, 4]
            id IN (5, '6'::float8)           | [0, 1, 2, 3, 4]
            """)
    void keepsTheFilesThatMayHoldAMatch(String condition, String files) {
        ValueRange wanted = ColumnBounds.of(SelectParser.expression(condition), "id", SqlType.INT8);

        assertThat(IntStream.range(0, 5)
                        .filter(file ->
                                ValueRange.of(10L * file, 10L * file + 9).overlaps(wanted))
                        .boxed()
                        .toList())
                .hasToString(files);
    }

    @Test
    void aTimeWithItsOffsetIsExact() {
        ValueRange wanted = times("ts >= '2026-01-10 02:00:00+02' AND ts < '2026-01-11 00:00:00+00'");

        assertThat(wanted).isEqualTo(ValueRange.of(micros("2026-01-10T00:00:00Z"), micros("2026-01-11T00:00:00Z") - 1));
    }

    @Test
    void aDateLeavesRoomForEveryTimeZone() {
        ValueRange wanted = times("ts = '2026-01-10'::date");

        assertThat(wanted).isEqualTo(ValueRange.of(micros("2026-01-02T00:00:00Z"), micros("2026-01-18T00:00:00Z")));
    }

    private static ValueRange times(String condition) {
        return ColumnBounds.of(SelectParser.expression(condition), "ts", SqlType.TIMESTAMPTZ);
    }

    private static long micros(String time) {
        return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.parse(time));
    }
}
