package io.shardline.scheduler.monitor;

import io.shardline.archiver.store.S3Store;
import io.shardline.archiver.store.Store;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.TableRow;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.table.archive.ArchiveStore;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds the files that queries need and that the store has taken offline, as a lifecycle rule for Glacier does. */
public final class ColdFiles {
    /** A search lists every file, and S3 charges for that. */
    private static final Duration PERIOD = Duration.ofMinutes(10);

    private final ArchiveStore store;
    private final Clock clock;
    private List<String> problems = List.of();
    private Instant nextSearch = Instant.MIN;

    public ColdFiles(ArchiveStore store, Clock clock) {
        this.store = store;
        this.clock = clock;
    }

    /** As of the last search that succeeded. */
    List<String> problems() {
        return problems;
    }

    void searchIfDue(Sql sql) {
        Instant now = clock.instant();
        if (!now.isBefore(nextSearch)) {
            problems = search(sql).map(problem -> problem + ". " + Store.COLD_REMEDY).stream()
                    .toList();
            nextSearch = now.plus(PERIOD);
        }
    }

    /** What is wrong, if any such file is offline. */
    public Optional<String> search(Sql sql) {
        if (!(store.unwrap() instanceof S3Store)) {
            return Optional.empty();
        }
        List<String> needed = TableRow.all(sql).stream()
                .flatMap(table -> Partitions.overlapping(sql, table.id(), TimeRange.ALL).stream())
                .filter(partition -> partition.state() == Partition.State.ARCHIVED)
                .map(partition -> partition.segment().name())
                .toList();
        Set<String> cold = new HashSet<>();
        needed.stream()
                .map(key -> key.substring(0, key.indexOf('/') + 1))
                .distinct()
                .forEach(folder -> cold.addAll(store.use(bucket -> bucket.inColdStorage(folder))));
        List<String> found = needed.stream().filter(cold::contains).toList();
        return found.stream()
                .findFirst()
                .map(first -> "The archive file " + store.describe() + first
                        + " is in Glacier, where queries cannot read it"
                        + (found.size() > 1 ? ", and so are " + (found.size() - 1) + " more" : ""));
    }
}
