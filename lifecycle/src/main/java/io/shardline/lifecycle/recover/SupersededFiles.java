package io.shardline.lifecycle.recover;

import static java.util.stream.Collectors.toSet;

import io.shardline.archiver.FileInfo;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.RunSummary;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.table.ManagedTable;
import io.shardline.table.archive.ArchiveReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Gives a catalog row to each found file that a later one has replaced, so that sweeps and erasures remove it. Any other
 * unknown file may hold the only copy of its rows, and is left alone.
 */
public record SupersededFiles(Database coordinator, ArchiveReader archive, Duration deleteFilesAfter) {
    private record RecordSuperseded(String key) implements StepKey {}

    Plan.Steps plan(ManagedTable table, FoundFiles found, RunSummary summary) {
        Set<String> known = coordinator.get(sql -> Segments.all(sql, table.id())).stream()
                .map(Segment::name)
                .collect(toSet());
        List<JobStep> steps = new ArrayList<>();
        List<String> others = new ArrayList<>();
        for (FoundFiles.Found file : found.all()) {
            if (known.contains(file.key())) {
                continue;
            }
            if (coordinator.get(sql -> isSuperseded(sql, table, found.folder(), file))) {
                steps.add(step(table, file, summary));
            } else {
                others.add(file.key());
            }
        }
        if (others.isEmpty()) {
            return Plan.of(steps);
        }
        return Plan.of(steps)
                .noting(("%d files, such as %s, were left alone, since their ranges of %s were not recovered from them."
                                + " Erase and retain do not reach them: delete them if the table has their rows")
                        .formatted(others.size(), others.get(0), table.name()));
    }

    /** The ids in files say which came later only within one folder, since each catalog counts for itself. */
    private boolean isSuperseded(Sql sql, ManagedTable table, String folder, FoundFiles.Found file) {
        List<Long> inFolder = Partitions.overlapping(sql, table.id(), file.range()).stream()
                .map(Partition::segment)
                .filter(segment -> segment.isFile() && segment.name().startsWith(folder + "/"))
                .map(Segment::id)
                .toList();
        List<TimeRange> later = archive.describe(sql, inFolder).stream()
                .map(heir -> heir.info())
                .filter(heir -> heir.segmentId() > file.info().segmentId())
                .map(SupersededFiles::rangeOf)
                .toList();
        return TimeRange.joined(later).stream()
                .anyMatch(range -> range.intersect(file.range()).equals(file.range()));
    }

    private JobStep step(ManagedTable table, FoundFiles.Found file, RunSummary summary) {
        return JobStep.once(new RecordSuperseded(file.key()), "record " + file.key() + " as superseded", () -> {
            coordinator.atomically(sql -> {
                table.lockRow(sql);
                Segments.addReplacedFile(sql, table.row(), file.range(), file.key(), file.bytes(), deleteFilesAfter);
            });
            summary.count("superseded files", 1);
        });
    }

    private static TimeRange rangeOf(FileInfo info) {
        return new TimeRange(info.from(), info.to());
    }
}
