package io.shardline.lifecycle.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.shardline.catalog.SettingsDocument;
import io.shardline.catalog.SettingsVersions.Published;
import io.shardline.catalog.SettingsVersions.SeenFile;
import io.shardline.lifecycle.cluster.SettingsHistory.Offer;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SettingsHistoryTest {
    private static final Instant PUBLISHED = Instant.parse("2026-01-01T00:00:00Z");
    private static final SettingsDocument FIRST = table("30d", "1h");
    private static final SettingsDocument SECOND = table("60d", "1h");
    private static final SettingsDocument THIRD = table("90d", "1h");

    /** Node a has made two edits, and node b has seen neither. */
    private final SettingsHistory history = new SettingsHistory(
            List.of(version(1, FIRST), version(2, SECOND), version(3, THIRD)),
            List.of(new SeenFile("a", THIRD, 3), new SeenFile("b", FIRST, 1)));

    @Test
    void anEditOfAStaleFileChangesOnlyTheEditedKey() {
        assertThat(wanted("b", table("30d", "1d"), 1, true)).isEqualTo(table("90d", "1d"));
    }

    @Test
    void anEditThatArrivesLateUndoesNothing() {
        assertThat(wanted("b", SECOND, 1, true)).isEqualTo(THIRD);
    }

    @Test
    void aRevertOrARemovalInACurrentFileIsObeyed() {
        assertThat(wanted("a", FIRST, -1, true)).isEqualTo(FIRST);
        assertThat(wanted("a", SettingsDocument.EMPTY, 1, true)).isEqualTo(SettingsDocument.EMPTY);
    }

    @Test
    void oldSettingsUnderANewNameAreARevertOnlyInANewerFileWithNoNodeServing() {
        assertThat(wanted("c", FIRST, 1, false)).isEqualTo(FIRST);
        assertThat(wanted("c", FIRST, -1, false)).isEqualTo(THIRD);
        assertThat(wanted("c", FIRST, 1, true)).isEqualTo(THIRD);
    }

    private SettingsDocument wanted(String source, SettingsDocument file, int secondsNewer, boolean othersServe) {
        return history.judge(new Offer(source, file, PUBLISHED.plusSeconds(secondsNewer)), othersServe)
                .wanted();
    }

    private static Published version(long number, SettingsDocument content) {
        return new Published(number, content, content, "a", PUBLISHED);
    }

    private static SettingsDocument table(String retain, String interval) {
        return SettingsDocument.EMPTY.with("table events", Map.of("retain", retain, "interval", interval));
    }
}
