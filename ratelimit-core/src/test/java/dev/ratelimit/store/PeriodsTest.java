package dev.ratelimit.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.ZoneId;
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
}
