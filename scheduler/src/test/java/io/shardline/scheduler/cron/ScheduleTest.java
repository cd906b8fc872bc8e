package io.shardline.scheduler.cron;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ScheduleTest {
    /** A Thursday. */
    private static final Instant NEW_YEAR = Instant.parse("2026-01-01T00:00:00Z");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            */5 * * * *       | 2026-01-01T00:05:00Z
            @HOURLY           | 2026-01-01T01:00:00Z
            @weekly           | 2026-01-04T00:00:00Z
            0 0 * * 0         | 2026-01-04T00:00:00Z
            0 0 * * 7         | 2026-01-04T00:00:00Z
            0 0 * * 1         | 2026-01-05T00:00:00Z
            0 0 0 ? * 1       | 2026-01-04T00:00:00Z
            0 0 * * sat-sun   | 2026-01-03T00:00:00Z
            0 0 20 * MON      | 2026-01-05T00:00:00Z
            0 0 3 * MON       | 2026-01-03T00:00:00Z
            0 0 */2 * TUE     | 2026-01-13T00:00:00Z
            10-40/15 6,3 * feb * | 2026-02-01T03:10:00Z
            0 0 29 2 *        | 2028-02-29T00:00:00Z
            0/10 * * * * ?    | 2026-01-01T00:00:10Z
            0 0 12 L * ? 2027 | 2027-01-31T12:00:00Z
            """)
    void findsTheNextFiring(String expression, Instant expected) {
        assertThat(Schedule.parse(expression, ZoneOffset.UTC).next(NEW_YEAR)).contains(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            60 * * * *   | '60' is no valid minute: use 0 to 59
            0 0 * * 8    | '8' is no valid day of week
            */0 * * * *  | the step must be
            */90 * * * * | the step must be
            0 22-2 * * * | must ascend
            1,,2 * * * * | no valid minute
            * * * *      | five fields
            0 0 * * * *  | five fields
            0 0 0 ? * 0  | Sunday is 1
            @reboot      | @hourly
            """)
    void explainsABadExpression(String expression, String message) {
        assertThatThrownBy(() -> Schedule.parse(expression, ZoneOffset.UTC)).hasMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Europe/Madrid", "Australia/Lord_Howe", "America/New_York", "America/Santiago"})
    void aDailyLineFiresOnceOnEveryDayOfAYearWithClockChanges(String name) {
        ZoneId zone = ZoneId.of(name);
        assertThat(zone.getRules().nextTransition(NEW_YEAR).getInstant()).isBefore("2026-06-01T00:00:00Z");
        List<LocalDate> days =
                LocalDate.of(2026, 1, 1).datesUntil(LocalDate.of(2027, 1, 1)).toList();
        for (int hour = 0; hour < 24; hour++) {
            for (int minute = 0; minute < 60; minute += 15) {
                for (String form : List.of("%d %d * * *", "0 %d %d * * ?")) {
                    assertThat(firingsOfTheYear(form.formatted(minute, hour), zone))
                            .extracting(time -> LocalDate.ofInstant(time, zone))
                            .isEqualTo(days);
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"Europe/Madrid", "Australia/Lord_Howe", "Asia/Kathmandu"})
    void aFrequentLineKeepsItsPaceThroughClockChanges(String zone) {
        List<Instant> firings = firingsOfTheYear("*/15 * * * *", ZoneId.of(zone));
        assertThat(firings).hasSize(365 * 96);
        for (int i = 1; i < firings.size(); i++) {
            assertThat(Duration.between(firings.get(i - 1), firings.get(i))).hasMinutes(15);
        }
    }

    @Test
    void aSkippedTimeFiresAtTheChange() {
        assertThat(Schedule.parse("30 2 * * *", ZoneId.of("Europe/Madrid")).next(Instant.parse("2026-03-28T12:00:00Z")))
                .contains(Instant.parse("2026-03-29T01:00:00Z"));
    }

    private static List<Instant> firingsOfTheYear(String expression, ZoneId zone) {
        Schedule schedule = Schedule.parse(expression, zone);
        Instant end = LocalDate.of(2027, 1, 1).atStartOfDay(zone).toInstant();
        Instant before = LocalDate.of(2026, 1, 1).atStartOfDay(zone).toInstant().minusSeconds(1);

        return Stream.iterate(before, time -> schedule.next(time).orElseThrow())
                .skip(1)
                .takeWhile(end::isAfter)
                .toList();
    }
}
