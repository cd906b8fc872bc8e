package io.shardline.lifecycle.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.catalog.TimeRange;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionIntervalTest {
    /** Every length that is accepted, and the month. */
    private static List<PartitionInterval> allIntervals() {
        List<PartitionInterval> intervals = new ArrayList<>(List.of(PartitionInterval.MONTH));
        IntStream.range(1, 1440)
                .filter(minutes -> (minutes < 15 ? 60 : 1440) % minutes == 0)
                .forEach(minutes -> intervals.add(PartitionInterval.of(Duration.ofMinutes(minutes))));
        IntStream.rangeClosed(1, 31).forEach(days -> intervals.add(PartitionInterval.of(Duration.ofDays(days))));
        return intervals;
    }

    @Test
    void cellsTileTimeAreNumberedInOrderAndLieWithinOneBlock() {
        Random random = new Random(1);
        for (PartitionInterval interval : allIntervals()) {
            for (int round = 0; round < 100; round++) {
                Instant time = Instant.ofEpochSecond(
                        random.nextLong(-4_000_000_000L, 4_000_000_000L), random.nextInt(1_000_000_000));
                TimeRange cell = interval.around(time);
                String example = interval + " at " + time;

                assertThat(cell.contains(time)).as(example).isTrue();
                assertThat(interval.around(cell.end().minusNanos(1)))
                        .as(example)
                        .isEqualTo(cell);
                assertThat(interval.around(cell.end()).start()).as(example).isEqualTo(cell.end());
                assertThat(interval.indexOf(cell.end())).as(example).isEqualTo(interval.indexOf(time) + 1);
                assertThat(interval.block().around(time).intersect(cell))
                        .as(example)
                        .isEqualTo(cell);
            }
        }
    }

    @Test
    void weeksStartOnMondayAndMonthsFollowTheCalendar() {
        Instant leapDay = Instant.parse("2028-02-29T23:59:59Z");

        assertThat(PartitionInterval.of(Duration.ofDays(7)).around(leapDay).start())
                .isEqualTo("2028-02-28T00:00:00Z");
        assertThat(PartitionInterval.MONTH.around(leapDay).end()).isEqualTo("2028-03-01T00:00:00Z");
    }

    @ParameterizedTest
    @ValueSource(strings = {"PT0S", "-PT1H", "PT30S", "PT90S", "PT1M0.5S", "PT8M", "PT7H", "PT36H", "P32D"})
    void aLengthThatWouldNotTileIsRefused(Duration length) {
        assertThatThrownBy(() -> PartitionInterval.of(length)).hasMessageContaining("whole minutes");
    }
}
