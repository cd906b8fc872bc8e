package io.shardline.lifecycle.job;

import static io.shardline.lifecycle.job.JobOption.COLUMN;
import static io.shardline.lifecycle.job.JobOption.FROM;
import static io.shardline.lifecycle.job.JobOption.MOVE_KEYS;
import static io.shardline.lifecycle.job.JobOption.SHARD;
import static io.shardline.lifecycle.job.JobOption.SOURCE;
import static io.shardline.lifecycle.job.JobOption.STATEMENT;
import static io.shardline.lifecycle.job.JobOption.TABLE;
import static io.shardline.lifecycle.job.JobOption.TO;
import static io.shardline.lifecycle.job.JobOption.WHERE;
import static java.util.stream.Collectors.joining;

import io.shardline.support.ShardlineException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The jobs and their options. Every job also takes a table and dry-run. */
public enum Job {
    PRECREATE("Create partitions ahead; with a range, backfill it", List.of(), FROM, TO),
    ARCHIVE("Turn old partitions into Parquet, fold late rows in, and drop what was replaced", List.of(), FROM, TO),
    RETAIN("Expire what is past retain, and bring back what no longer is", List.of()),
    RESTORE("Bring an archived range back to rows", List.of(FROM, TO), JobOption.HOLD, SHARD),
    MOVE("Move hot partitions to a shard", List.of(SHARD), FROM, TO),
    DRAIN("Move all hot partitions off a shard, and place no new ones there", List.of(SHARD)),
    ERASE("Remove matching rows from hot and archived data, and from every copy", List.of(TABLE, WHERE), FROM, TO),
    ADOPT("Take over a plain or partitioned table", List.of(), COLUMN, MOVE_KEYS),
    VERIFY("Read archive files back and compare them with the catalog", List.of(), FROM, TO),
    RECOVER("Rebuild the archived part of the catalog from the files", List.of(), SOURCE),
    ANALYZE("Refresh planner statistics and sizes", List.of()),
    HOLD("Keep retention away from a range", List.of(FROM, TO)),
    RELEASE("Lift the holds within a range", List.of(FROM, TO)),
    ALTER("Change a table's schema", List.of(STATEMENT)),
    LEAVE("Return a table to plain local partitions", List.of(TABLE));

    private final String summary;
    private final String required;
    private final String optional;

    Job(String summary, List<JobOption> required, JobOption... optional) {
        this.summary = summary;
        this.required = required.stream().map(JobOption::name).collect(joining(" "));
        this.optional = Stream.of(optional).map(JobOption::name).collect(joining(" "));
    }

    public static Job named(String label) {
        return Stream.of(values())
                .filter(job -> job.label().equalsIgnoreCase(label))
                .findFirst()
                .orElseThrow(() -> ShardlineException.Kind.BAD_INPUT.error(
                        "There is no job named " + label,
                        "The jobs are " + Stream.of(values()).map(Job::label).collect(joining(", "))));
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    public String summary() {
        return summary;
    }

    public boolean requires(JobOption option) {
        return List.of(required.split(" ", -1)).contains(option.name());
    }

    public boolean takes(JobOption option) {
        return option == TABLE
                || option == JobOption.DRY_RUN
                || requires(option)
                || List.of(optional.split(" ", -1)).contains(option.name());
    }

    /** Whether a crontab may name it. */
    public boolean isSchedulable() {
        return required.isEmpty() && this != ADOPT && this != RECOVER;
    }
}
