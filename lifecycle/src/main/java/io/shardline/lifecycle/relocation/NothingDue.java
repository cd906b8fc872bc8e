package io.shardline.lifecycle.relocation;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.job.Pass;
import io.shardline.table.ManagedTable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;

/** Tells whoever asked for a job why it found nothing to do in their range. */
public record NothingDue(Pass pass, ManagedTable table) {
    public static final String EXPIRED = "expired, until a longer retain or a hold brings them back";

    /** Whether this is the job's first plan and it is empty. A later one is empty because the work is done. */
    public boolean isSo(List<?> work) {
        return pass.isFirstPlanFor(table) && work.isEmpty();
    }

    /** If the request has a range and there is no work, notes the reason for each partition in it. */
    public void explain(List<?> work, Function<Partition, String> reason) {
        if (isSo(work) && pass.request().hasRange()) {
            note(partitionsIn(pass.request().range()), reason, "");
        }
    }

    public List<Partition> partitionsIn(TimeRange range) {
        return pass.site().coordinator().get(sql -> Partitions.overlapping(sql, table.id(), range));
    }

    public void note(List<Partition> partitions, Function<Partition, String> reason, String ending) {
        String reasons =
                partitions.stream().collect(groupingBy(reason, LinkedHashMap::new, counting())).entrySet().stream()
                        .map(same -> "%s (%d partition%s)"
                                .formatted(same.getKey(), same.getValue(), same.getValue() == 1 ? "" : "s"))
                        .collect(joining("; "));
        pass.note("Nothing for %s to do in %s: %s%s"
                .formatted(
                        pass.request().job().label(),
                        table.name(),
                        partitions.isEmpty() ? "the range has no partitions" : reasons,
                        ending));
    }
}
