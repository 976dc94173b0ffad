package dev.ratelimit;

import java.math.BigInteger;
import java.time.Duration;

/**
 * A limit's numbers for one plan or account, checked against its algorithm and ready for a store.
 *
 * @param size the burst or the count; 0 admits nothing
 * @param refill with {@code period}, a bucket's rate in lowest terms
 * @param period in milliseconds
 */
record Numbers(Rate rate, long size, long refill, long period) {

    /** Lua has only doubles, and a level must survive being stored as a fraction. */
    private static final long MAX_LEVEL = 1L << 50;

    private static final long MAX_REFILL_MILLIS = Duration.ofDays(3650).toMillis();

    /** Bucket4j refills at most one request in a nanosecond. */
    private static final long MAX_PER_MILLI = 1_000_000;

    static Numbers ofWindow(Rate rate) {
        return new Numbers(rate, rate.count(), 0, rate.periodMillis());
    }

    static Numbers ofBucket(Rate rate, long burst) {
        if (rate.period().isEmpty()) {
            throw new IllegalArgumentException(
                    "months differ in length, so a bucket cannot refill per month. Write 30d, or use a quota");
        }
        if (rate.count() == 0) {
            return new Numbers(rate, 0, 1, 1);
        }
        long factor = BigInteger.valueOf(rate.count())
                .gcd(BigInteger.valueOf(rate.periodMillis()))
                .longValue();
        long refill = rate.count() / factor;
        long period = rate.periodMillis() / factor;
        if (refill > MAX_PER_MILLI * period) {
            throw new IllegalArgumentException("a bucket refills at most 1,000,000,000 per second, not " + rate);
        }
        if (burst > MAX_LEVEL / period) {
            throw new IllegalArgumentException(
                    "a burst of %d cannot be counted exactly at %s. Round the count, or lower the burst to %d"
                            .formatted(burst, rate, MAX_LEVEL / period));
        }
        if (burst * period / refill > MAX_REFILL_MILLIS) {
            throw new IllegalArgumentException(
                    "a burst of %d takes over ten years to refill at %s. Lower the burst, or raise the rate"
                            .formatted(burst, rate));
        }
        return new Numbers(rate, burst, refill, period);
    }
}
