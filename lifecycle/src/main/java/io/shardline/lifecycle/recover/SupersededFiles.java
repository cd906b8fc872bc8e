package io.shardline.lifecycle.recover;

import static java.util.stream.Collectors.toSet;

import io.shardline.archiver.FileInfo;
import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.Segments;
import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Pass;
import io.shardline.table.ManagedTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Gives a catalog row to each found file that a later one has replaced, so that sweeps and erasures remove it. Any other
 * unknown file may hold the only copy of its rows, and is left alone.
 */
record SupersededFiles(Pass pass, ManagedTable table, FoundFiles found) {
    List<JobStep> tasks() {
        return pass.site().coordinator().get(this::tasks);
    }

    private List<JobStep> tasks(Sql sql) {
        Set<String> known =
                Segments.all(sql, table.id()).stream().map(Segment::name).collect(toSet());
        List<JobStep> tasks = new ArrayList<>();
        List<String> others = new ArrayList<>();
        for (FoundFiles.Found file : found.all()) {
            if (known.contains(file.key())) {
                continue;
            }
            if (isSuperseded(sql, file)) {
                tasks.add(JobStep.once("record " + file.key() + " as superseded", () -> record(file)));
            } else {
                others.add(file.key());
            }
        }
        if (!others.isEmpty()) {
            pass.note(("%d files, such as %s, were left alone, since their ranges of %s were not recovered from them."
                            + " Erase and retain do not reach them: delete them if the table has their rows")
                    .formatted(others.size(), others.get(0), table.name()));
        }
        return tasks;
    }

    /** The ids in files say which came later only within one folder, since each catalog counts for itself. */
    private boolean isSuperseded(Sql sql, FoundFiles.Found file) {
        List<Long> inFolder = Partitions.overlapping(sql, table.id(), file.range()).stream()
                .map(Partition::segment)
                .filter(segment -> segment.isFile() && segment.name().startsWith(found.folder() + "/"))
                .map(Segment::id)
                .toList();
        List<TimeRange> later = pass.archive().describe(sql, inFolder).stream()
                .map(heir -> heir.info())
                .filter(heir -> heir.segmentId() > file.info().segmentId())
                .map(SupersededFiles::rangeOf)
                .toList();
        return TimeRange.joined(later).stream()
                .anyMatch(range -> range.intersect(file.range()).equals(file.range()));
    }

    private void record(FoundFiles.Found file) {
        pass.site().coordinator().atomically(sql -> {
            table.lockRow(sql);
            Segments.addReplacedFile(
                    sql,
                    table.row(),
                    file.range(),
                    file.key(),
                    file.bytes(),
                    pass.site().settings().archive().deleteFilesAfter());
        });
        pass.count("superseded files", 1);
    }

    private static TimeRange rangeOf(FileInfo info) {
        return new TimeRange(info.from(), info.to());
    }
}
