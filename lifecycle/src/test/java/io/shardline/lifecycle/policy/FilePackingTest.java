package io.shardline.lifecycle.policy;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class FilePackingTest {
    @Test
    void aGroupEndsOnceItHasTheSizeAndALargeFileStaysAlone() {
        assertThat(FilePacking.groups(List.of(30L, 30L, 30L, 10L, 64L, 900L, 63L, 63L, 1L), Long::longValue, 64, 100))
                .containsExactly(
                        List.of(30L, 30L, 30L),
                        List.of(10L),
                        List.of(64L),
                        List.of(900L),
                        List.of(63L, 63L),
                        List.of(1L));
    }

    @Test
    void aGroupHasNoMoreMembersThanAllowedAndASizeOfZeroSharesNothing() {
        assertThat(FilePacking.groups(List.of(0L, 0L, 0L), Long::longValue, 64, 2))
                .containsExactly(List.of(0L, 0L), List.of(0L));
        assertThat(FilePacking.groups(List.of(0L, 0L), Long::longValue, 0, 2))
                .containsExactly(List.of(0L), List.of(0L));
    }
}
