package io.shardline.bench.lab;

import io.shardline.catalog.TimeRange;
import io.shardline.lifecycle.job.Job;
import io.shardline.lifecycle.job.JobOption;
import io.shardline.lifecycle.job.JobRequest;
import io.shardline.lifecycle.policy.PartitionInterval;
import io.shardline.scheduler.GatewayNode;
import io.shardline.scheduler.config.Config;
import io.shardline.support.FaultPoints;
import io.shardline.testkit.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/**
 * A table with rows from years ago until now, of which the last seven days are hot, and a node in this process. Making
 * years of hours one by one would take long. So each old month is archived as one partition, whose catalog row is then
 * cut into hours that share its file, as they would after a collapse and a merge.
 */
public final class FilledYears implements AutoCloseable {
    public static final String TABLE = "calls";
    public static final String CREATE =
            "CREATE TABLE " + TABLE + " (ts timestamptz NOT NULL, id bigint NOT NULL, tenant integer, path text)";

    private static final String CONFIG = """
            shardline:
              coordinator: {url: "%s", user: %s, password: "%s"}
              archive: {store: archive, drop-source-after: 0s}
              gateway: {port: 0, temporary-folder: temporary}
              tables: [{name: calls, interval: %s, keys: [[id]]}]
            """;

    private final TestDatabase database;
    private final Path folder;
    private final TimeRange range;
    private final long perHour;
    private final GatewayNode node;

    /** {@code interval} is that of the partitions in the months that have not ended or still have hot days. */
    public FilledYears(TestDatabase database, Path folder, int days, long perHour, String interval) throws IOException {
        this.database = database;
        this.folder = folder;
        this.perHour = perHour;
        Instant now = Instant.now().truncatedTo(ChronoUnit.HOURS);
        range = new TimeRange(monthOf(now.minus(Duration.ofDays(days))), now.plus(Duration.ofHours(1)));
        Instant recent = monthOf(now.minus(Duration.ofDays(7)));
        database.execute(CREATE + " PARTITION BY RANGE (ts)");
        try (GatewayNode monthly = start("1mo")) {
            fill(monthly, new TimeRange(range.start(), recent));
        }
        cutIntoHours();
        node = start(interval);
        fill(node, new TimeRange(recent, range.end()));
        Years.run(node.lifecycle(), JobRequest.of(Job.PRECREATE, "history"));
        Years.run(node.lifecycle(), JobRequest.of(Job.ANALYZE, "history"));
        database.execute("VACUUM ANALYZE");
    }

    public long rows() {
        return rowsBefore(range.end());
    }

    /** The statement that gives an empty table of this name the same rows. */
    public String insertAll() {
        return insert(range);
    }

    @Override
    public void close() {
        node.close();
    }

    private static Instant monthOf(Instant time) {
        return PartitionInterval.MONTH.around(time).start();
    }

    private GatewayNode start(String interval) throws IOException {
        Path config = Files.writeString(
                folder.resolve("shardline.yaml"),
                CONFIG.formatted(database.url(), database.user(), database.password(), interval));
        return GatewayNode.start(Config.read(config).settings(), Clock.systemUTC(), FaultPoints.NONE);
    }

    private void fill(GatewayNode filler, TimeRange part) {
        Years.run(
                filler.lifecycle(),
                JobRequest.of(Job.PRECREATE, "history")
                        .with(JobOption.FROM, part.start())
                        .with(JobOption.TO, part.end()));
        database.execute(insert(part));
        Years.run(filler.lifecycle(), JobRequest.of(Job.ARCHIVE, "history"));
    }

    private String insert(TimeRange part) {
        return """
                INSERT INTO %s SELECT timestamptz '%s' + n / %d * interval '1 hour' + n %% %3$d * interval '1 hour' / %3$d,
                                      n, hashint8(n) & 1023, '/v1/items/' || (hashint8(-n) & 65535)
                FROM generate_series(%d::bigint, %d) n
                """.formatted(TABLE, range.start(), perHour, rowsBefore(part.start()), rowsBefore(part.end()) - 1);
    }

    private long rowsBefore(Instant time) {
        return Duration.between(range.start(), time).toHours() * perHour;
    }

    private void cutIntoHours() {
        database.execute("""
                CREATE TEMPORARY TABLE months AS SELECT * FROM shardline.range_partition WHERE state = 'archived';
                DELETE FROM shardline.range_partition WHERE state = 'archived';
                INSERT INTO shardline.range_partition (table_id, block_id, range_start, range_end, state, segment_id, row_count, rows_before)
                SELECT table_id, block_id, hour, hour + '1 hour', state, segment_id, %1$d, (number - 1) * %1$d
                FROM months, generate_series(range_start, range_end - interval '1 hour', '1 hour') WITH ORDINALITY hours (hour, number)
                """.formatted(perHour));
    }
}
