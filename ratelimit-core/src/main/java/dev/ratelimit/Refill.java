package dev.ratelimit;

import java.math.BigInteger;
import java.time.Duration;

/** A bucket's rate in lowest terms, in which a store can count exactly: {@code amount} in each {@code millis}. */
record Refill(Rate rate, long amount, long millis) {

    /** Lua has only doubles, and a level must survive being stored as a fraction. */
    private static final long MAX_LEVEL = 1L << 50;

    private static final long MAX_REFILL_MILLIS = Duration.ofDays(3650).toMillis();
    private static final long MAX_PER_MILLI = 1_000_000;

    static Refill of(Rate rate) {
        if (rate.period().isEmpty()) {
            throw new IllegalArgumentException(
                    "months differ in length, so a bucket cannot refill per month. Write 30d, or use a quota");
        }
        long factor = BigInteger.valueOf(rate.count())
                .gcd(BigInteger.valueOf(rate.periodMillis()))
                .longValue();
        return new Refill(rate, rate.count() / factor, rate.periodMillis() / factor);
    }

    void check(long burst) {
        if (amount > MAX_PER_MILLI * millis) {
            throw new IllegalArgumentException("a bucket refills at most 1,000,000,000 per second, not " + rate);
        }
        if (burst > MAX_LEVEL / millis) {
            throw new IllegalArgumentException(
                    "a burst of %d cannot be counted exactly at %s. Round the count, or lower the burst to %d"
                            .formatted(burst, rate, MAX_LEVEL / millis));
        }
        if (amount > 0 && burst * millis / amount > MAX_REFILL_MILLIS) {
            throw new IllegalArgumentException(
                    "a burst of %d takes over ten years to refill at %s. Lower the burst, or raise the rate"
                            .formatted(burst, rate));
        }
    }
}
