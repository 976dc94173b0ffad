package dev.ratelimit.internal.outage;

import dev.ratelimit.Algorithm;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Periods;
import dev.ratelimit.internal.Reading;
import org.jspecify.annotations.Nullable;

/**
 * Usage that was admitted without the remote store, or a pause that was begun without it.
 *
 * @param id tells a repeat from another write-back
 * @param until when the usage stops counting
 * @param amount what to add; a quota's may be negative
 * @param forced the part of the amount that is a final cost, and so may put a bucket into debt
 * @param doubtful further usage that the store may have counted itself
 * @param least the level that the store must reach if it has counted everything. What it lacks of that is taken from
 *     {@code doubtful}
 */
public record WriteBack(
        long id, Digest caller, Target target, long until, long amount, long forced, long doubtful, long least) {

    /** A sliding window's usage is written back in this many steps, each as of its latest charge. */
    private static final int WINDOW_STEPS = 8;

    /** A {@link Meter} with one period in place of its calendar, so that it can be saved. */
    public record Target(
            Digest group,
            Digest identity,
            Algorithm algorithm,
            long size,
            long refill,
            long period,
            long periodStart,
            boolean anchored) {

        static Target of(Meter meter, long time) {
            Periods calendar = meter.calendar();
            Periods.Bounds bounds = calendar == null ? null : calendar.around(time);
            return new Target(
                    meter.group(),
                    meter.identity(),
                    meter.algorithm(),
                    meter.size(),
                    meter.refill(),
                    bounds == null ? meter.period() : bounds.end() - bounds.start(),
                    bounds == null ? 0 : bounds.start(),
                    calendar != null && calendar.isAnchored());
        }

        /** As {@link Meter#isPause()}. */
        private boolean isPause() {
            return period == 0;
        }

        private long refillMillis(long amount) {
            return (long) Math.min(Math.ceil((double) amount * period / refill), (double) Meter.MAX_USED);
        }
    }

    /** Usage that belongs to the moment, and so to the window or period, of a reading. */
    static WriteBack of(long id, Operation operation, Reading reading, long amount, long doubtful) {
        long time = reading.time();
        Target target = Target.of(operation.meter(), time);
        long until = target.isPause()
                ? time + amount
                : switch (target.algorithm) {
                    case QUOTA -> reading.resetAt();
                    case FIXED_WINDOW -> reading.level() > 0 ? reading.resetAt() : time + target.period;
                    case SLIDING_WINDOW -> time + target.period;
                    case TOKEN_BUCKET, LEAKY_BUCKET -> Math.max(reading.resetAt(), time + target.refillMillis(amount));
                    case CONCURRENCY -> throw new IllegalArgumentException("a slot is renewed, not written back");
                };
        long forced = operation.action() == Action.FORCE ? amount : 0;
        return new WriteBack(
                id, operation.caller(), target, until, amount, forced, doubtful, amount < 0 ? 0 : reading.level());
    }

    /** As {@link Operation#identity()}. */
    public Digest identity() {
        return caller.within(target.identity);
    }

    /**
     * The sum of this and usage of a given time, or null if they do not end together.
     *
     * @param foreseen whether that usage is noted late, and was counted in memory long before. This one's end may then
     *     allow for it already
     */
    @Nullable
    WriteBack plus(WriteBack more, long time, boolean foreseen) {
        Algorithm algorithm = target.algorithm;
        long step = target.period / WINDOW_STEPS + 1;
        boolean knowsItsPeriod = algorithm == Algorithm.QUOTA || (foreseen && algorithm == Algorithm.FIXED_WINDOW);
        boolean together = knowsItsPeriod
                ? more.until == until
                : algorithm == Algorithm.SLIDING_WINDOW ? more.until / step == until / step : time < until;
        if (!together) {
            return null;
        }
        long end = algorithm.isBucket() && !foreseen ? until + target.refillMillis(more.amount) : until;
        boolean keepsItsEnd = more.amount < 0 || (algorithm == Algorithm.FIXED_WINDOW && !target.isPause());
        return new WriteBack(
                id,
                caller,
                more.target,
                keepsItsEnd ? end : Math.max(end, more.until),
                Math.min(amount + more.amount, Meter.MAX_USED),
                Math.min(forced + more.forced, Meter.MAX_USED),
                doubtful + more.doubtful,
                Math.max(least, more.least));
    }
}
