package io.shardline.lifecycle.adopt;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PartitionBoundsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            FOR VALUES FROM ('2026-01-01 00:00:00+00') TO ('infinity') | '2026-01-01 00:00:00+00' | 'infinity'
            FOR VALUES FROM ('-5') TO (10)                             | '-5'                     | 10
            FOR VALUES FROM (MINVALUE) TO ('2026-01-01')               |                          | '2026-01-01'
            FOR VALUES FROM ('2026-01-01') TO (MAXVALUE)               | '2026-01-01'             |
            ""                                                         |                          |
            """)
    void boundsAreKeptAsLiteralsAndOpenOnesAreEmpty(String printed, String lower, String upper) {
        assertThat(PartitionBounds.parse(printed))
                .isEqualTo(new PartitionBounds(Optional.ofNullable(lower), Optional.ofNullable(upper)));
    }
}
