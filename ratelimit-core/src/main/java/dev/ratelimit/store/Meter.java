package dev.ratelimit.store;

import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import org.jspecify.annotations.Nullable;

/**
 * A limit as a store sees it: an identity, which selects the usage, and numbers, which travel with each operation.
 *
 * @param group meters of one group may share a stored value
 * @param identity the policy, the limit and the algorithm
 * @param size the most that may be used, in requests; at least 1
 * @param refill a bucket regains this many requests in each {@code period}; the two have no common factor
 * @param period in milliseconds: a bucket's refill period, or a window's length
 * @param calendar a quota's periods
 * @param refundable whether a charge may be given back, so that a refusal may end before its wait does
 */
public record Meter(
        Algorithm algorithm,
        Digest group,
        Digest identity,
        long size,
        long refill,
        long period,
        @Nullable Periods calendar,
        boolean refundable,
        OnOutage onOutage) {

    /** The level that one request adds. A bucket counts in fractions, so that each millisecond refills whole units. */
    public long unit() {
        return algorithm.isBucket() ? period : 1;
    }

    /** The requests that a level stands for, a partly refilled one included. */
    public long requests(long level) {
        return (level + unit() - 1) / unit();
    }

    public Meter withNumbers(long size, long refill, long period) {
        return new Meter(algorithm, group, identity, size, refill, period, calendar, refundable, onOutage);
    }
}
