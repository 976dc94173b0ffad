package dev.ratelimit.internal;

import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import org.jspecify.annotations.Nullable;

/**
 * A limit as a store sees it: an identity, which selects the usage, and numbers, which travel with each operation.
 *
 * @param group meters of one group may share a stored value
 * @param identity the policy, the limit and the algorithm
 * @param size the most that may be used, overage included; at least 1
 * @param overage the part of the size that lies past a quota
 * @param refill a bucket regains this much in each {@code period}; the two have no common factor
 * @param period in milliseconds: a bucket's refill period, a window's length, or a slot's lease
 * @param calendar a quota's periods
 * @param refundable whether a charge may be given back, so that a refusal may end before its wait does
 */
public record Meter(
        Algorithm algorithm,
        Digest group,
        Digest identity,
        long size,
        long overage,
        long refill,
        long period,
        @Nullable Periods calendar,
        boolean refundable,
        OnOutage onOutage) {

    /** Counts stop here. Release 0.1.0 takes a larger one for damage. */
    public static final long MAX_USED = 1_000_000_000_000_000L;

    public Meter(
            Algorithm algorithm,
            Digest group,
            Digest identity,
            long size,
            long refill,
            long period,
            @Nullable Periods calendar,
            boolean refundable,
            OnOutage onOutage) {
        this(algorithm, group, identity, size, 0, refill, period, calendar, refundable, onOutage);
    }

    /** A window with no length of its own: it is full until the time that {@link Action#FORCE} sets. */
    public static Meter pause(Digest group, Digest identity, OnOutage onOutage) {
        return new Meter(Algorithm.FIXED_WINDOW, group, identity, 1, 0, 0, null, false, onOutage);
    }

    public boolean isPause() {
        return period == 0;
    }

    /** The level that one request adds. A bucket counts in fractions, so that each millisecond refills whole units. */
    public long unit() {
        return algorithm.isBucket() ? period : 1;
    }

    /** The requests that a level stands for, a partly refilled one included. */
    public long requests(long level) {
        return (level + unit() - 1) / unit();
    }

    /** The milliseconds in which a bucket regains a level. */
    public long refillMillis(double level) {
        return (long) Math.ceil(level / refill);
    }

    /**
     * The earliest time by which the requests of a queue can all have passed, one after another, if they ask for this
     * amount together; or {@link Reading#FITS}. It is exact for equal costs, but for a sliding window, of which a
     * reading tells only the oldest request, and for slots, which may be released at any moment.
     */
    public long earliest(Reading reading, long amount) {
        long level = reading.level();
        double excess = level + (double) (amount - size) * unit();
        if (isPause() || excess <= 0) {
            return isPause() ? reading.fitsAt() : Reading.FITS;
        }
        if (algorithm == Algorithm.CONCURRENCY) {
            return reading.time() + 1;
        }
        if (algorithm.isBucket()) {
            return reading.resetAt() - refillMillis((double) level) + Math.min(refillMillis(excess), MAX_USED);
        }
        long firstEnd = level == 0 && calendar == null ? reading.time() + period : reading.resetAt();
        return firstEnd + (Math.min(level, size) + amount - size - 1) / size * period;
    }

    public Meter withNumbers(long size, long overage, long refill, long period) {
        return new Meter(algorithm, group, identity, size, overage, refill, period, calendar, refundable, onOutage);
    }

    public Meter withCalendar(Periods calendar) {
        return new Meter(algorithm, group, identity, size, overage, refill, period, calendar, refundable, onOutage);
    }
}
