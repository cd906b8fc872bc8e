package io.shardline.lifecycle.ingest;

import io.shardline.catalog.Partition;
import io.shardline.catalog.ShardlineException.Kind;
import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.Line;
import io.shardline.lifecycle.Site;
import io.shardline.lifecycle.config.TablePolicy;
import io.shardline.lifecycle.ingest.read.InputRow;
import io.shardline.lifecycle.ingest.read.Upload;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.lifecycle.job.Option;
import io.shardline.lifecycle.job.Progress;
import io.shardline.lifecycle.plan.Planner;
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
public record Loader(Line line, int maxLine, IngestOptions options, Listener listener) {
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
            throw Ingest.unreadable(e);
        }
    }

    private static String keyOf(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return "sha256:" + Ingest.finish(Ingest.digesting(in));
        }
    }

    private IngestResult ingest(String table, Path file, String key) throws IOException {
        try (InputStream in = Files.newInputStream(file)) {
            return new Ingest(line.site(), maxLine)
                    .run(table, new Upload(in, -1, file), options, key, rows -> listener.progress("rows read", rows));
        }
    }

    private void createPartitions(String table, Path file) throws IOException {
        TablePolicy policy = Target.policyOf(line.site(), table);
        for (TimeRange range :
                missing(Target.named(line.site(), table), policy, file).joined()) {
            JobResult result = line.run(
                    JobRequest.of(Job.PRECREATE, "load")
                            .with(Option.TABLE, policy.name())
                            .with(Option.FROM, range.start())
                            .with(Option.TO, range.end()),
                    Progress.NONE);
            if (!result.failures().isEmpty()) {
                throw result.failures()
                        .get(0)
                        .kind()
                        .error(result.failures().get(0).message(), "");
            }
        }
    }

    /** Reads the whole file first, so that a wild time leaves no partition behind. */
    private Ranges missing(Target target, TablePolicy policy, Path file) throws IOException {
        Site site = line.site();
        TimeRange plausible = new TimeRange(EARLIEST, site.clock().instant().plus(FURTHEST_AHEAD));
        Ranges present = new Ranges(List.of());
        Ranges missing = new Ranges(List.of());
        try (InputStream in = Files.newInputStream(file);
                Feed feed = new Feed(target, new Upload(in, -1, file), options, maxLine);
                Lanes lanes = new Lanes(site, options)) {
            Defaults defaults = new Defaults(target, lanes, true, null);
            Times times = new Times(target, options, lanes, true);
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
                            site.coordinator().get(sql -> Router.partitionAt(sql, target, time));
                    if (partition.isPresent()) {
                        present.add(partition.get().range());
                    } else if (plausible.contains(time)) {
                        missing.add(policy.interval().around(time));
                    } else {
                        throw new NoPartition(target, rows.get(i));
                    }
                }
                if (missing.size() > Planner.MOST_CREATED) {
                    throw Kind.BAD_INPUT.error(
                            "The file needs more than " + Planner.MOST_CREATED + " new partitions",
                            "Check its times, or load it in parts");
                }
                count += rows.size();
                listener.progress("rows checked for new partitions", count);
            }
        }
        return missing;
    }
}
