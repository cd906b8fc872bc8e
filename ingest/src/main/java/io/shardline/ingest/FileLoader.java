package io.shardline.ingest;

import io.shardline.catalog.TimeRange;
import io.shardline.ingest.format.Upload;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.job.JobResult;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.support.DatabaseException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Loads a file, creating the partitions that its rows need. Running it again stores no row twice.
 *
 * @param jobs runs a job to its end; only {@code precreate} is asked for
 */
public record FileLoader(
        Ingester ingester,
        IngestTargetFinder targets,
        MissingPartitionFinder missingPartitions,
        Function<JobRequest, JobResult> jobs,
        IngestOptions options,
        Listener listener) {

    /** Is told what the load is doing, such as "rows read", and how far it has come. */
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
        } catch (DatabaseException e) {
            throw FailoverErrors.asUnavailable(e);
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
            return ingester.run(
                    table, new Upload(in, -1, file), options, key, rows -> listener.progress("rows read", rows));
        }
    }

    private void createPartitions(String table, Path file) throws IOException {
        TablePolicy policy = targets.policyOf(table);
        List<TimeRange> missing = missingPartitions.find(
                targets.named(table),
                policy.interval(),
                file,
                options,
                rows -> listener.progress("rows checked for new partitions", rows));
        missing.forEach(range -> precreate(policy, range));
    }

    private void precreate(TablePolicy policy, TimeRange range) {
        JobResult result = jobs.apply(JobRequest.of(Job.PRECREATE, "load")
                .with(JobOption.TABLE, policy.name())
                .with(JobOption.FROM, range.start())
                .with(JobOption.TO, range.end()));
        if (!result.failures().isEmpty()) {
            var first = result.failures().get(0);
            throw first.kind().error(first.message(), "");
        }
    }
}
