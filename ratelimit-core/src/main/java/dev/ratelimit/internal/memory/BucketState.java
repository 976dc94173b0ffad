package dev.ratelimit.internal.memory;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.time.Duration;

/**
 * A bucket: what was used at a time. Usage is cut to a lowered burst, and debt is not, so the two are kept apart. A
 * bucket in debt has its time in the future, when the debt is paid, and the usage that is left then.
 */
final class BucketState extends UsageState {

    private static final int BYTES = 72;

    /** Debt stops where it would take longer than this to pay. */
    private static final double MAX_REFILL_MILLIS =
            (double) Duration.ofDays(3651).toMillis();

    private double used;
    private long time;
    private double debt;
    private long debtTime;

    @Override
    Reading read(Meter meter, long now, long amount) {
        if (expiry <= now) {
            return new Reading(0, now, Reading.FITS, now);
        }
        long from = Math.max(now, chargedAt(now));
        long level = level(meter, now, Math.min(used, (double) meter.size()));
        long excess = level + (amount - meter.size()) * meter.period();
        long fitsAt = excess > 0 ? from + meter.refillMillis((double) excess) : Reading.FITS;
        return new Reading(level, from + meter.refillMillis((double) level), fitsAt, now);
    }

    @Override
    Reading charge(Operation operation, Reading before) {
        Meter meter = operation.meter();
        long now = before.time();
        long from = expiry <= now ? now : Math.max(now, chargedAt(now));
        long level = set(meter, before.level() + (double) operation.amount() * meter.period(), from, full(meter));
        return new Reading(level, expiry, Reading.FITS, now);
    }

    @Override
    void refund(Operation operation, long now) {
        Meter meter = operation.meter();
        long chargedUntil = requireNonNull(operation.receipt()).resetAt();
        long from = Math.max(now, chargedAt(now));
        if (expiry > now && chargedUntil > from) {
            // What has refilled since the charge was given back already.
            double back = Math.min(
                    (double) operation.amount() * meter.period(), (double) (chargedUntil - from) * meter.refill());
            // A refund under a smaller burst cuts nothing, and makes no debt of what is above that burst.
            set(meter, Math.max(0, level(meter, now, used) - back), from, Math.max(full(meter), units(meter, used)));
        }
    }

    @Override
    void keep(Meter meter, Reading reading) {
        long now = reading.time();
        if (time > now && reading.resetAt() != expiry) {
            set(meter, (double) reading.level(), Math.max(now, chargedAt(now)), full(meter));
        }
        expiry = Math.max(expiry, reading.resetAt());
    }

    @Override
    void mirror(Operation operation, Reading reading, boolean charged) {
        set(operation.meter(), (double) reading.level(), reading.time(), full(operation.meter()));
    }

    @Override
    double used(long now) {
        long from = debt > 0 ? debtTime : time;
        return expiry <= now ? 0 : (used + debt) * Math.min(1, (double) (expiry - now) / Math.max(1, expiry - from));
    }

    @Override
    int bytes() {
        return BYTES;
    }

    private long chargedAt(long now) {
        long at = debt > 0 && time > now ? debtTime : time;
        return at > now + SMALL_STEP_MILLIS ? now : at;
    }

    private long level(Meter meter, long now, double counted) {
        double level = units(meter, counted);
        if (debt > 0 && time > now) {
            level = Math.min(level + units(meter, debt), most(meter));
        }
        return (long) Math.max(0, level - (double) Math.max(0, now - chargedAt(now)) * meter.refill());
    }

    /** Stores a level, of which all above the ceiling is debt. */
    private long set(Meter meter, double wanted, long at, double ceiling) {
        double level = wanted > full(meter) ? Math.min(wanted, most(meter)) : wanted;
        double left = level;
        time = at;
        if (level > ceiling) {
            long paidIn = meter.refillMillis(level - ceiling);
            left = Math.max(0, level - (double) paidIn * meter.refill());
            time = at + paidIn;
            debtTime = at;
        }
        used = left / meter.period();
        debt = level > ceiling ? (level - left) / meter.period() : 0;
        expiry = at + meter.refillMillis(level);
        return (long) level;
    }

    private static double full(Meter meter) {
        return (double) (meter.size() * meter.period());
    }

    private static double most(Meter meter) {
        return Math.min(full(meter) + Meter.MAX_USED, meter.refill() * MAX_REFILL_MILLIS);
    }

    private static double units(Meter meter, double requests) {
        return Math.rint(requests * meter.period());
    }
}
