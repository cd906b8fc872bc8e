package io.shardline.gateway.fdw;

import io.shardline.catalog.TimeRange;
import io.shardline.table.archive.Split;
import io.shardline.table.archive.TableSnapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One snapshot of many runs of a table. A lookup that does not name a time scans every run, and most hold nothing for
 * it. Asking the catalog about each would be half of its cost.
 */
final class RunSurvey {
    /** A survey reaches this many times as far as the scans so far, so its cost grows only with theirs. */
    private static final int REACH = 8;

    private final NavigableMap<Instant, Split.InFile> files = new TreeMap<>();
    private final NavigableMap<Instant, Split.Late> late = new TreeMap<>();
    private Duration scanned = Duration.ZERO;
    private @Nullable TimeRange previous;
    private @Nullable Surveyed last;

    private record Surveyed(TimeRange range, TableSnapshot snapshot) {}

    /** The run's part of the survey, if that shows it whole in files and without late rows. */
    Optional<TableSnapshot> of(TimeRange run) {
        if (last == null || !covers(run)) {
            return Optional.empty();
        }
        Instant first = Objects.requireNonNullElse(files.floorKey(run.start()), run.start());
        List<Split> splits = new ArrayList<>(files.subMap(first, run.end()).values());
        TableSnapshot part =
                new TableSnapshot(last.snapshot().table(), last.snapshot().version(), splits);
        return part.isInFiles(run) && late.subMap(first, run.end()).isEmpty() ? Optional.of(part) : Optional.empty();
    }

    /** Notes a run that held nothing for its scan. From the second one on, the runs around it are surveyed. */
    void noteFruitless(TimeRange run, Function<TimeRange, TableSnapshot> catalog) {
        if (run.equals(previous)) {
            return;
        }
        scanned = scanned.plus(Duration.between(run.start(), run.end()));
        if (previous != null && !covers(run)) {
            Duration reach = scanned.multipliedBy(REACH);
            TimeRange range = new TimeRange(run.start().minus(reach), run.end().plus(reach)).intersect(TimeRange.ALL);
            keep(new Surveyed(range, catalog.apply(range)));
        }
        previous = run;
    }

    private boolean covers(TimeRange run) {
        return last != null && last.range().covers(run);
    }

    private void keep(Surveyed surveyed) {
        last = surveyed;
        files.clear();
        late.clear();
        surveyed.snapshot().files().forEach(file -> files.put(file.range().start(), file));
        surveyed.snapshot().late().forEach(rows -> late.put(rows.range().start(), rows));
    }
}
