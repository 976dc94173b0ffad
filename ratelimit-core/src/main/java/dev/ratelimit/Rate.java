package dev.ratelimit;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * A count per period, such as 120 per minute. The period is held in its largest whole unit, so {@code 120/60s} equals
 * {@code 120/min}.
 *
 * @param count from 0, which admits nothing, to {@link #MAX_COUNT}
 * @param length how many units the period lasts; at most 366 days, or one month
 * @param unit milliseconds, seconds, minutes, hours, days, weeks or months
 */
public record Rate(long count, long length, ChronoUnit unit) {

    /** The largest count or burst: a million million. */
    public static final long MAX_COUNT = 1_000_000_000_000L;

    private static final long MAX_MILLIS = Duration.ofDays(366).toMillis();
    private static final List<ChronoUnit> FIXED_UNITS = List.of(
            ChronoUnit.WEEKS,
            ChronoUnit.DAYS,
            ChronoUnit.HOURS,
            ChronoUnit.MINUTES,
            ChronoUnit.SECONDS,
            ChronoUnit.MILLIS);

    public Rate {
        if (count < 0 || count > MAX_COUNT) {
            throw new IllegalArgumentException(
                    "the count must be from 0 to 1,000,000,000,000; for no limit, give a plan 'unlimited'");
        }
        if (unit == ChronoUnit.MONTHS) {
            if (length != 1) {
                throw new IllegalArgumentException("months differ in length, so write 'month' or a number of days");
            }
        } else if (!FIXED_UNITS.contains(unit)) {
            throw new IllegalArgumentException("the unit must be from milliseconds to months, not " + unit);
        } else if (length < 1 || length > MAX_MILLIS / millis(unit)) {
            throw new IllegalArgumentException("the period must be from 1 ms to 366 days");
        } else {
            long millis = length * millis(unit);
            for (ChronoUnit candidate : FIXED_UNITS) {
                if (millis % millis(candidate) == 0) {
                    unit = candidate;
                    length = millis / millis(candidate);
                    break;
                }
            }
        }
    }

    /**
     * Reads a rate as people type it: {@code 120/min}, {@code 120 per Minute}, {@code 25,000/day}, {@code 5/15m},
     * {@code 10k monthly}.
     *
     * @throws IllegalArgumentException if the text is not a rate, or could mean two
     */
    public static Rate parse(String text) {
        return RateParser.parse(text);
    }

    /** The period's length, or nothing for a calendar month. */
    public Optional<Duration> period() {
        return unit == ChronoUnit.MONTHS ? Optional.empty() : Optional.of(Duration.ofMillis(periodMillis()));
    }

    /** The period in words: {@code minute}, {@code 15 minutes}. */
    public String periodName() {
        String plural = unit == ChronoUnit.MILLIS ? "milliseconds" : unit.name().toLowerCase(Locale.ROOT);
        return length == 1 ? plural.substring(0, plural.length() - 1) : length + " " + plural;
    }

    /** A form that {@link #parse} reads: {@code 120 per minute}. */
    @Override
    public String toString() {
        return count + " per " + periodName();
    }

    long periodMillis() {
        return length * millis(unit);
    }

    private static long millis(ChronoUnit unit) {
        return unit.getDuration().toMillis();
    }
}
