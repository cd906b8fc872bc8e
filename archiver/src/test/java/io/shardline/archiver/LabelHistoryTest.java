package io.shardline.archiver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LabelHistoryTest {
    private static final Map<String, String> SWAP = Map.of("a", "b", "b", "a");
    private static final LabelHistory NONE = new LabelHistory(false, List.of());

    @Test
    void textGetsOnlyTheRenamesThatCameAfterItWasStored() {
        LabelHistory first = NONE.with(Map.of("a", "c"));
        LabelHistory second = first.with(Map.of("a", "d", "c", "e"));

        assertThat(LabelHistory.between(null, second).apply("a")).isEqualTo("e");
        assertThat(LabelHistory.between(first, second).apply("a")).isEqualTo("d");
        assertThat(LabelHistory.between(second, second).isEmpty()).isTrue();
    }

    @Test
    void aRenameThatWasUndoneLeavesFilesUpToDate() {
        assertThat(LabelHistory.between(null, NONE.with(SWAP).with(SWAP)).isEmpty())
                .isTrue();
    }

    @Test
    void textFromAnotherHistoryIsNeverRead() {
        assertThatThrownBy(() -> LabelHistory.between(NONE.with(SWAP), null)).hasMessageContaining("another table");
        assertThatThrownBy(() -> LabelHistory.between(NONE.with(SWAP), NONE.with(Map.of("a", "c"))))
                .hasMessageContaining("another table");
    }

    @Test
    void anArrayKeepsItsBoundsAndNullsAndIsQuotedAsPostgresDoes() {
        LabelHistory arrays = new LabelHistory(true, List.of(Map.of("NULL", "$1", "[0:3]=", "null", "x\"y", "a b")));

        assertThat(arrays.after(0).apply("[0:3]={NULL,\"NULL\",[0:3]=,\"x\\\"y\"}"))
                .isEqualTo("[0:3]={NULL,$1,\"null\",\"a b\"}");
    }
}
