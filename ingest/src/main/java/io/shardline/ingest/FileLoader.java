package io.shardline.ingest;

import io.shardline.catalog.Partition;
import io.shardline.catalog.TimeRange;
import io.shardline.ingest.format.InputRow;
import io.shardline.ingest.format.Upload;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobProgress;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.lifecycle.policy.PartitionPlanner;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.ShardlineException.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Loads a file, creating the partitions that its rows need. Running it again stores no row twice. */
public record FileLoader(LifecycleNode line, int maxLine, IngestOptions options, Listener listener) {
    /** Times outside these are most likely a zero, a sentinel or a wrong unit. */
    private static final Instant EARLIEST = Instant.parse("1980-01-01T00:00:00Z");

    private static final Duration FURTHEST_AHEAD = Duration.ofDays(366);

    /** Told what the load is doing, such as "rows read", and how far it has come. */
    public interface Listener {
        void progress(String what, long count);
    }

    /** Without a key, the file's content is the key. */
    public IngestResult load(String table, Path file, @Nullable String key) {
        try {
            String knownAs = key != null ? key : keyOf(file);
            try {
                return ingest(table, file, knownAs);
            } catch (NoPartition first) {
                createPartitions(table, file);
                return ingest(table, file, knownAs);
            }
        } catch (IOException e) {
            throw Ingester.unreadable(e);
        }
    }

    private static String keyOf(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return "sha256:" + Ingester.finish(Ingester.digesting(in));
        }
    }

    private IngestResult ingest(String table, Path file, String key) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return new Ingester(line.site(), maxLine)
                    .run(table, new Upload(in, -1, file), options, key, rows -> listener.progress("rows read", rows));
        }
    }

    private void createPartitions(String table, Path file) throws IOException {
        TablePolicy policy = IngestTarget.policyOf(line.site(), table);
        for (TimeRange range :
                missing(IngestTarget.named(line.site(), table), policy, file).joined()) {
            JobResult result = line.run(
                    JobRequest.of(Job.PRECREATE, "load")
                            .with(JobOption.TABLE, policy.name())
                            .with(JobOption.FROM, range.start())
                            .with(JobOption.TO, range.end()),
                    JobProgress.NONE);
            if (!result.failures().isEmpty()) {
                throw result.failures()
                        .get(0)
                        .kind()
                        .error(result.failures().get(0).message(), "");
            }
        }
    }

    /** Reads the whole file first, so that a wild time leaves no partition behind. */
    private TimeRangeSet missing(IngestTarget target, TablePolicy policy, Path file) throws IOException {
        Site site = line.site();
        TimeRange plausible = new TimeRange(EARLIEST, site.clock().instant().plus(FURTHEST_AHEAD));
        TimeRangeSet present = new TimeRangeSet(List.of());
        TimeRangeSet missing = new TimeRangeSet(List.of());
        try (InputStream in = Files.newInputStream(file);
                RowFeed feed = new RowFeed(target, new Upload(in, -1, file), options, maxLine);
                ShardWriters lanes = new ShardWriters(site, options)) {
            ColumnDefaults defaults = new ColumnDefaults(target, lanes, true, null);
            KeyTimes times = new KeyTimes(target, options, lanes, true);
            long count = 0;
            for (List<InputRow> rows = feed.next(); !rows.isEmpty(); rows = feed.next()) {
                defaults.fillTimes(rows);
                List<Instant> rowTimes = times.of(rows);
                for (int i = 0; i < rows.size(); i++) {
                    Instant time = rowTimes.get(i);
                    if (missing.contains(time) || present.contains(time)) {
                        continue;
                    }
                    Optional<Partition> partition =
                            site.coordinator().get(sql -> RowRouter.partitionAt(sql, target, time));
                    if (partition.isPresent()) {
                        present.add(partition.get().range());
                    } else if (plausible.contains(time)) {
                        missing.add(policy.interval().around(time));
                    } else {
                        throw new NoPartition(target, rows.get(i));
                    }
                }
                if (missing.size() > PartitionPlanner.MOST_CREATED) {
                    throw Kind.BAD_INPUT.error(
                            "The file needs more than " + PartitionPlanner.MOST_CREATED + " new partitions",
                            "Check its times, or load it in parts");
                }
                count += rows.size();
                listener.progress("rows checked for new partitions", count);
            }
        }
        return missing;
    }
}
