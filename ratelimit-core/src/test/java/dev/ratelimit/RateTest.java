package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ratelimit.fixtures.Fuzz;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RateTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            120/min                  | 120 per minute
            120 per Minute           | 120 per minute
            '  120 / MIN '           | 120 per minute
            120 requests per minute  | 120 per minute
            120 req/60s              | 120 per minute
            120rpm                   | 120 per minute
            120 a minute             | 120 per minute
            120/1m                   | 120 per minute
            10r/s                    | 10 per second
            25,000/day               | 25000 per day
            25 000 per day           | 25000 per day
            25\u00a0000/24h          | 25000 per day
            25_000 daily             | 25000 per day
            25k/d                    | 25000 per day
            2.5K/Day                 | 2500 per day
            1M/month                 | 1000000 per month
            1 million monthly        | 1000000 per month
            5/15m                    | 5 per 15 minutes
            5 every 15 Minutes       | 5 per 15 minutes
            5/90s                    | 5 per 90 seconds
            1/250ms                  | 1 per 250 milliseconds
            3/7d                     | 3 per week
            3/hr                     | 3 per hour
            0/s                      | 0 per second
            1000000000000/366d       | 1000000000000 per 366 days
            """)
    void isReadAsPeopleTypeIt(String typed, String meaning) {
        assertThat(Rate.parse(typed)).hasToString(meaning).isEqualTo(Rate.parse(meaning));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            100/m                    | 'min' or 'month'
            5/15M                    | 'min' or 'month'
            25.000/day               | ambiguous
            1,5/s                    | ambiguous
            0,500/s                  | ambiguous
            1.500k/s                 | ambiguous
            0.5/s                    | 3/2s
            5/1.5h                   | whole units
            5/1,000s                 | plain digits
            100                      | a count and a period
            -1/s                     | a count and a period
            ''                       | a count and a period
            5/year                   | 'year' is unknown
            5/3months                | months differ
            5/0s                     | from 1 ms to 366 days
            5/367d                   | from 1 ms to 366 days
            5/99999999999999999999w  | from 1 ms to 366 days
            1000000000001/s          | 'unlimited'
            9223372036854775807/s    | 'unlimited'
            18446744073709551617/s   | 'unlimited'
            """)
    void isRefusedByNameWhenUnclear(String typed, String mend) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Rate.parse(typed))
                .withMessageStartingWith("'" + typed + "'")
                .withMessageContaining(mend);
    }

    @Test
    void aLongOrUnprintableTextStaysShortTextInTheMessage() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Rate.parse("1\n" + "1".repeat(1 << 20)))
                .withMessage("'1?" + "1".repeat(58) + "...' is not a usable rate: it is longer than 100 characters");
    }

    @Test
    void theConstructorChecksToo() {
        assertThatIllegalArgumentException().isThrownBy(() -> new Rate(-1, 1, ChronoUnit.SECONDS));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new Rate(1, 1, ChronoUnit.YEARS))
                .withMessageContaining("Years");
        assertThat(new Rate(1, 120, ChronoUnit.MINUTES).period()).hasValue(Duration.ofHours(2));
    }

    @Test
    void anyTextIsARateThatReadsBackOrAClearError() {
        List<String> pieces = List.of(
                "0", "1", "25", "000", "999999", ",", ".", "_", " ", "/", "/", "/", " per ", "k", "M", "m", "min", "s",
                "ms", "day", "month", "-", "e9", "\u0663", "\uFF11", "\0", "\uD800", "req", "'", "\u0130");
        AtomicInteger rates = new AtomicInteger();

        Fuzz.run(30_000, random -> {
            String text = Fuzz.text(random, pieces, 6);
            Throwable refusal = catchThrowable(() -> Rate.parse(text));
            if (refusal == null) {
                rates.incrementAndGet();
                assertThat(Rate.parse(Rate.parse(text).toString())).isEqualTo(Rate.parse(text));
            } else {
                assertThat(refusal)
                        .isExactlyInstanceOf(IllegalArgumentException.class)
                        .hasMessageContaining("not a usable rate");
                assertThat(refusal.getCause()).isExactlyInstanceOf(IllegalArgumentException.class);
            }
        });

        assertThat(rates).hasValueGreaterThan(30);
    }
}
