package io.shardline.lifecycle.archive;

import io.shardline.archiver.ColumnSpec;
import io.shardline.catalog.LiveFile;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Sql;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.relocation.RelocationScope;
import io.shardline.lifecycle.rewrite.RewritePlan;
import io.shardline.lifecycle.rewrite.RewriteTarget;
import io.shardline.table.Column;
import io.shardline.table.archive.ArchiveReader;
import io.shardline.table.archive.ArchivedFile;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Finds the files that are outdated in format or columns, so that other engines meet one schema in a table.
 *
 * @param unasked whether it also does so for a run that names no range
 */
public record RefreshPlanner(Database coordinator, ArchiveReader archive, boolean unasked) {
    /** Each plan lists its partitions, so a long backlog is planned a part at a time. */
    private static final int MOST_PLANNED = 64;

    /** The schedule leaves a younger file, so that a series of migrations rewrites it at most daily. */
    private static final Duration AGE_DUE = Duration.ofDays(1);

    List<RewritePlan> plans(RelocationScope scope) {
        if (!unasked && !scope.run().request().hasRange()) {
            return List.of();
        }
        return coordinator.get(sql -> outdated(sql, scope).stream()
                .map(file -> Partitions.within(sql, file.tableId(), file.range()))
                .filter(RewritePlan::areFreeFiles)
                .map(partitions -> RewritePlan.of(partitions, new RewriteTarget.File(/* refresh= */ true)))
                .limit(MOST_PLANNED)
                .toList());
    }

    /** The newest come first, since those are read the most. Files that retention has reached are left. */
    private List<Segment> outdated(Sql sql, RelocationScope scope) {
        JobRequest request = scope.run().request();
        Instant retained = scope.partitionPlanner().retainedFrom();
        List<Segment> files = LiveFile.within(sql, scope.table().id(), request.range(), Long.MAX_VALUE).stream()
                .filter(file -> !request.comesFromSchedule() || file.age().compareTo(AGE_DUE) >= 0)
                .map(LiveFile::segment)
                .filter(file -> !file.range().start().isBefore(retained))
                .collect(Collectors.toCollection(ArrayList::new));
        Collections.reverse(files);
        List<ArchivedFile> described =
                archive.describe(sql, files.stream().map(Segment::id).toList());
        List<ColumnSpec> columns =
                scope.table().shape().stored().stream().map(Column::spec).toList();
        return IntStream.range(0, files.size())
                .filter(i -> !described.get(i).info().isUpToDate(columns))
                .mapToObj(files::get)
                .toList();
    }
}
