package io.shardline.lifecycle.relocation;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Partition;
import io.shardline.catalog.Partitions;
import io.shardline.catalog.sql.Database;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.table.ManagedTable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Tells whoever asked for a job why it found nothing to do. */
public final class NothingDue {
    public static final String EXPIRED = "expired, until a longer retain or a hold brings them back";

    private NothingDue() {}

    /** Gives the reasons for the partitions in the request's range. A request without a range gets no explanation. */
    public static Optional<String> inRange(
            Database coordinator, JobRequest request, ManagedTable table, Function<Partition, String> reason) {
        if (!request.hasRange()) {
            return Optional.empty();
        }
        List<Partition> partitions = coordinator.get(sql -> Partitions.overlapping(sql, table.id(), request.range()));
        return Optional.of(sentence(request.job(), table, partitions, reason));
    }

    public static String sentence(
            Job job, ManagedTable table, List<Partition> partitions, Function<Partition, String> reason) {
        Map<String, Long> counts = partitions.stream().collect(groupingBy(reason, LinkedHashMap::new, counting()));
        String reasons = counts.entrySet().stream()
                .map(same -> "%s (%d partition%s)"
                        .formatted(same.getKey(), same.getValue(), same.getValue() == 1 ? "" : "s"))
                .collect(joining("; "));
        return "Nothing for %s to do in %s: %s"
                .formatted(job.label(), table.name(), partitions.isEmpty() ? "the range has no partitions" : reasons);
    }
}
