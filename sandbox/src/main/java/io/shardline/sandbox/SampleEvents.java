package io.shardline.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;

/** Synthetic events in the shape of GitHub's public event log. */
public final class SampleEvents {
    private SampleEvents() {}

    /** The SQL that makes the table {@code github_events}, and {@code github_events_rows(start, hours, per_hour)}. */
    public static String definition() {
        try (InputStream sql = Objects.requireNonNull(SampleEvents.class.getResourceAsStream("github_events.sql"))) {
            return new String(sql.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
