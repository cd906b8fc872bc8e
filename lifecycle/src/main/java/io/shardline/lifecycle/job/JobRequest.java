package io.shardline.lifecycle.job;

import io.shardline.catalog.TimeRange;
import io.shardline.catalog.sql.Sql;
import io.shardline.catalog.sql.SqlRedaction;
import io.shardline.support.ShardlineException.Kind;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A job to run, and who asks. */
public record JobRequest(Job job, Map<JobOption, String> options, String requestedBy) {
    /** Who asks when a crontab line fires. Such requests are skipped while the job is paused. */
    public static final String SCHEDULE = "schedule";

    public static JobRequest of(Job job, String requestedBy) {
        return new JobRequest(job, Map.of(), requestedBy);
    }

    /** Takes a String, an Instant, a Duration or a Boolean. Null and false leave the option out. */
    public JobRequest with(JobOption option, @Nullable Object value) {
        if (value == null || value.equals(false)) {
            return this;
        }
        Map<JobOption, String> more = new TreeMap<>(options);
        more.put(option, value.toString());
        return new JobRequest(job, more, requestedBy);
    }

    public Optional<String> option(JobOption option) {
        return Optional.ofNullable(options.get(option));
    }

    public String required(JobOption option) {
        return option(option)
                .filter(value -> !value.isBlank())
                .orElseThrow(
                        () -> Kind.BAD_INPUT.error("The job " + job.label() + " needs --" + option.label(), "Add it"));
    }

    public boolean has(JobOption option) {
        return options.containsKey(option);
    }

    /** The range is open at an end that was not given. */
    public TimeRange range() {
        return new TimeRange(
                        option(JobOption.FROM).map(Instant::parse).orElse(TimeRange.ALL.start()),
                        option(JobOption.TO).map(Instant::parse).orElse(TimeRange.ALL.end()))
                .intersect(TimeRange.ALL);
    }

    public boolean comesFromSchedule() {
        return requestedBy.equals(SCHEDULE);
    }

    public boolean hasRange() {
        return has(JobOption.FROM) || has(JobOption.TO);
    }

    /** The request without the values in an erasure's condition, which may be the very data that is to go. */
    JobRequest forTheRecord(Sql sql) {
        return with(
                JobOption.WHERE,
                option(JobOption.WHERE)
                        .map(where -> SqlRedaction.of(sql, where))
                        .orElse(null));
    }

    public void validate() {
        for (JobOption option : JobOption.values()) {
            if (job.requires(option)) {
                required(option);
            } else if (has(option) && !job.takes(option)) {
                throw Kind.BAD_INPUT.error("The job " + job.label() + " takes no --" + option.label(), "Leave it out");
            }
        }
        if (range().isEmpty()) {
            throw Kind.BAD_INPUT.error("The range " + range() + " is empty", "Give a --from that is before --to");
        }
        job.checkCombination(this);
    }
}
