package dev.ratelimit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PeriodsTest {

    @ParameterizedTest
    @CsvSource({
        "HOURS, Australia/Lord_Howe",
        "HOURS, Asia/Kathmandu",
        "DAYS, America/Santiago",
        "WEEKS, Europe/Berlin",
        "MONTHS, UTC"
    })
    void aYearsPeriodsJoinWithNoGapAndKnowTheirNeighbours(ChronoUnit unit, ZoneId zone) {
        Periods periods = new Periods(unit, zone);
        Periods.Bounds period =
                periods.around(Instant.parse("2027-01-01T00:00:00Z").toEpochMilli());

        while (period.end() < Instant.parse("2028-04-01T00:00:00Z").toEpochMilli()) {
            Periods.Bounds next = periods.around(period.end());
            assertThat(List.of(next.previousStart(), next.start(), next.end()))
                    .containsExactly(period.start(), period.end(), period.nextEnd());
            assertThat(periods.around(period.end() - 1)).isEqualTo(period);
            period = next;
        }
    }

    @ParameterizedTest
    @CsvSource({
        "MONTHS, 2026-01-31T09:30Z,                      2027-02-27T00:00:00Z, 2027-01-31T09:30:00Z, 2027-02-28T09:30:00Z",
        "MONTHS, 2026-01-31T09:30Z,                      2027-02-28T09:30:00Z, 2027-02-28T09:30:00Z, 2027-03-31T09:30:00Z",
        "MONTHS, 2026-01-31T09:30Z,                      2028-03-01T00:00:00Z, 2028-02-29T09:30:00Z, 2028-03-31T09:30:00Z",
        "MONTHS, 2030-05-31T00:00Z,                      2027-04-30T00:00:00Z, 2027-04-30T00:00:00Z, 2027-05-31T00:00:00Z",
        "MONTHS, 2027-01-15T00:00+01:00[Europe/Berlin],  2027-04-01T00:00:00Z, 2027-03-14T23:00:00Z, 2027-04-14T22:00:00Z",
        "WEEKS,  2027-01-07T12:00Z,                      2027-01-14T11:59:59Z, 2027-01-07T12:00:00Z, 2027-01-14T12:00:00Z",
        "DAYS,   2027-01-01T02:30+01:00[Europe/Berlin],  2027-03-28T01:15:00Z, 2027-03-27T01:30:00Z, 2027-03-28T01:30:00Z",
        "DAYS,   2027-01-01T02:30+01:00[Europe/Berlin],  2027-03-28T12:00:00Z, 2027-03-28T01:30:00Z, 2027-03-29T00:30:00Z",
        "HOURS,  2027-01-01T00:20+01:00[Europe/Berlin],  2027-10-31T01:00:00Z, 2027-10-31T00:20:00Z, 2027-10-31T01:20:00Z"
    })
    void anchoredPeriodsRenewAtTheAnchorsLocalTime(
            ChronoUnit unit, ZonedDateTime anchor, Instant time, Instant start, Instant end) {
        Periods periods = Periods.anchored(unit, anchor);

        Periods.Bounds period = periods.around(time.toEpochMilli());

        assertThat(List.of(period.start(), period.end())).containsExactly(start.toEpochMilli(), end.toEpochMilli());
        assertThat(periods.around(period.start() - 1).start()).isEqualTo(period.previousStart());
        assertThat(periods.around(period.end()).end()).isEqualTo(period.nextEnd());
    }
}
