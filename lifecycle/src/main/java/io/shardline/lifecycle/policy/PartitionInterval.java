package io.shardline.lifecycle.policy;

import io.shardline.catalog.TimeRange;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** A partition's length: a calendar month, or a fixed time on a grid that starts at midnight UTC on a Monday. */
public final class PartitionInterval {
    public static final PartitionInterval HOUR = new PartitionInterval(3600);
    public static final PartitionInterval DAY = new PartitionInterval(86_400);
    public static final PartitionInterval MONTH = new PartitionInterval(0);

    private static final long MONDAY = 4 * 86_400;

    /** 0 for a month. */
    private final long seconds;

    private PartitionInterval(long seconds) {
        this.seconds = seconds;
    }

    /** Throws IllegalArgumentException, with a message for the user, if partitions of this length would not tile. */
    public static PartitionInterval of(Duration length) {
        long seconds = length.toSeconds();
        PartitionInterval interval = new PartitionInterval(seconds);
        boolean tiles = seconds >= 60
                && seconds % 60 == 0
                && length.toNanosPart() == 0
                && (seconds < DAY.seconds
                        ? interval.block().seconds % seconds == 0
                        : seconds % DAY.seconds == 0 && length.toDays() <= 31);
        if (!tiles) {
            throw new IllegalArgumentException(
                    "use whole minutes that divide a day (an hour, if under 15m), whole days up to 31d, or 1mo");
        }
        return interval;
    }

    /** The length of the blocks that hold such partitions. */
    public PartitionInterval block() {
        if (isWholeDays()) {
            return this;
        }
        return seconds < 15 * 60 ? HOUR : DAY;
    }

    public boolean isWholeDays() {
        return seconds % DAY.seconds == 0;
    }

    /** The grid's cell that holds this time. */
    public TimeRange around(Instant time) {
        if (seconds == 0) {
            ZonedDateTime first = time.atZone(ZoneOffset.UTC).withDayOfMonth(1).truncatedTo(ChronoUnit.DAYS);
            return new TimeRange(first.toInstant(), first.plusMonths(1).toInstant());
        }
        long start = time.getEpochSecond() - Math.floorMod(time.getEpochSecond() - MONDAY, seconds);
        return new TimeRange(Instant.ofEpochSecond(start), Instant.ofEpochSecond(start + seconds));
    }

    /** The blocks that start in the same calendar month as this time. So a month of weeks starts and ends on Mondays. */
    public TimeRange monthOf(Instant time) {
        TimeRange month = MONTH.around(time);
        return new TimeRange(firstBlockFrom(month.start()), firstBlockFrom(month.end()));
    }

    private Instant firstBlockFrom(Instant time) {
        TimeRange block = block().around(time);
        return block.start().equals(time) ? time : block.end();
    }

    /** Numbers the grid's cells. */
    public long indexOf(Instant time) {
        ZonedDateTime utc = time.atZone(ZoneOffset.UTC);
        return seconds == 0
                ? utc.getYear() * 12L + utc.getMonthValue()
                : Math.floorDiv(time.getEpochSecond() - MONDAY, seconds);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PartitionInterval interval && interval.seconds == seconds;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(seconds);
    }

    @Override
    public String toString() {
        if (isWholeDays()) {
            return seconds == 0 ? "1mo" : seconds / DAY.seconds + "d";
        }
        return seconds % 3600 == 0 ? seconds / 3600 + "h" : seconds / 60 + "m";
    }
}
