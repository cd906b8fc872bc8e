package io.shardline.lifecycle.recover;

import io.shardline.catalog.Segments;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.job.JobStep;
import io.shardline.lifecycle.job.Plan;
import io.shardline.lifecycle.job.RunSummary;
import io.shardline.lifecycle.job.StepKey;
import io.shardline.lifecycle.stray.StrayFile;
import io.shardline.lifecycle.stray.StrayFiles;
import io.shardline.table.ManagedTable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Gives a catalog row to each found file that a later one has replaced, so that sweeps and erasures remove it. Any other
 * unknown file may hold the only copy of its rows, and is left alone.
 */
public record SupersededFiles(Database coordinator, StrayFiles strays, Duration deleteFilesAfter) {
    private record RecordSuperseded(String key) implements StepKey {}

    Plan.Steps plan(ManagedTable table, FoundFiles found, RunSummary summary) {
        Set<String> known = Set.copyOf(strays.knownNames(table));
        List<JobStep> steps = new ArrayList<>();
        List<String> others = new ArrayList<>();
        for (StrayFile file : found.all()) {
            if (known.contains(file.key())) {
                continue;
            }
            if (strays.isSuperseded(table, file)) {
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
                                + " Retention does not reach them: delete them if the table has their rows")
                        .formatted(others.size(), others.get(0), table.name()));
    }

    private JobStep step(ManagedTable table, StrayFile file, RunSummary summary) {
        return JobStep.once(new RecordSuperseded(file.key()), "record " + file.key() + " as superseded", () -> {
            coordinator.atomically(sql -> {
                table.lockRow(sql);
                Segments.addReplacedFile(sql, table.row(), file.range(), file.key(), file.bytes(), deleteFilesAfter);
            });
            summary.count("superseded files", 1);
        });
    }
}
