package dev.ratelimit.outage;

import dev.ratelimit.Algorithm;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Periods;
import dev.ratelimit.store.Reading;
import org.jspecify.annotations.Nullable;

/**
 * Usage that was admitted without the remote store. It names no {@link Meter}, so that it can outlive the process.
 *
 * @param id tells a repeat from another write-back
 * @param period as a meter's; for a quota, the length of the period that ends at {@code until}
 * @param until when the usage stops counting
 * @param amount what to add; a quota's may be negative
 * @param doubtful further usage that the store may have counted itself
 * @param least the level that the store must reach if it has counted everything. What it lacks of that is taken from
 *     {@code doubtful}
 */
public record WriteBack(
        long id,
        Digest caller,
        Digest group,
        Digest meter,
        Algorithm algorithm,
        long size,
        long refill,
        long period,
        long until,
        long amount,
        long doubtful,
        long least) {

    /** A sliding window's usage is written back in this many steps, each as of its latest charge. */
    private static final int WINDOW_STEPS = 8;

    /** Usage that belongs to the moment, and so to the window or period, of a reading. */
    static WriteBack of(long id, Operation operation, Reading reading, long amount, long doubtful) {
        Meter meter = operation.meter();
        Periods calendar = meter.calendar();
        long time = reading.time();
        long until = switch (meter.algorithm()) {
            case QUOTA -> reading.resetAt();
            case FIXED_WINDOW -> reading.level() > 0 ? reading.resetAt() : time + meter.period();
            case SLIDING_WINDOW, CONCURRENCY -> time + meter.period();
            case TOKEN_BUCKET, LEAKY_BUCKET ->
                Math.max(reading.resetAt(), time + refillMillis(amount, meter.refill(), meter.period()));
        };
        return new WriteBack(
                id,
                operation.caller(),
                meter.group(),
                meter.identity(),
                meter.algorithm(),
                meter.size(),
                meter.refill(),
                calendar == null
                        ? meter.period()
                        : until - calendar.around(until - 1).start(),
                until,
                amount,
                doubtful,
                amount < 0 ? 0 : reading.level());
    }

    /** As {@link Operation#identity()}. */
    public Digest identity() {
        return caller.within(meter);
    }

    /** The sum of this and usage of a given time, or null if they do not end together. */
    @Nullable
    WriteBack plus(WriteBack more, long time) {
        long step = period / WINDOW_STEPS + 1;
        boolean together = switch (algorithm) {
            case QUOTA -> more.until == until;
            case SLIDING_WINDOW -> more.until / step == until / step;
            case FIXED_WINDOW, TOKEN_BUCKET, LEAKY_BUCKET, CONCURRENCY -> time < until;
        };
        if (!together) {
            return null;
        }
        long end = algorithm.isBucket() ? until + refillMillis(more.amount, refill, period) : until;
        return new WriteBack(
                id,
                caller,
                group,
                meter,
                algorithm,
                more.size,
                more.refill,
                more.period,
                algorithm == Algorithm.FIXED_WINDOW || more.amount < 0 ? end : Math.max(end, more.until),
                amount + more.amount,
                doubtful + more.doubtful,
                Math.max(least, more.least));
    }

    private static long refillMillis(long amount, long refill, long period) {
        return (long) Math.ceil((double) amount * period / refill);
    }
}
