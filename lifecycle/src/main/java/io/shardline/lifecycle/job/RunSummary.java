package io.shardline.lifecycle.job;

import static java.util.stream.Collectors.joining;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Collects the figures and sentences that end a run's summary, from any thread. */
public final class RunSummary {
    private final Map<String, Long> counts = new LinkedHashMap<>();
    private final Set<String> notes = new LinkedHashSet<>();

    public synchronized void count(String what, long howMany) {
        counts.merge(what, howMany, Long::sum);
    }

    /** A sentence appears once, however often it is noted. */
    public synchronized void note(String sentence) {
        notes.add(sentence);
    }

    /** The counts, then the notes, each with its separator in front. */
    synchronized String ending() {
        return Stream.concat(
                        counts.entrySet().stream().map(count -> ", " + count.getKey() + ": " + count.getValue()),
                        notes.stream().map(note -> ". " + note))
                .collect(joining());
    }
}
