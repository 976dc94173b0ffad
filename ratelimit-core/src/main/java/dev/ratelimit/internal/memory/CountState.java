package dev.ratelimit.internal.memory;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Periods;
import dev.ratelimit.internal.Reading;

/** A fixed window, a quota or a pause: a count that ends all at once. */
final class CountState extends UsageState {

    private static final int BYTES = 64;

    /** No hour, day, week or month is this many times as long as another. */
    private static final double OTHER_UNIT = 1.15;

    private final boolean quota;
    private long used;

    /** When a window opened or a pause began, or a quota's last charge in its own period. */
    private long time;

    CountState(Meter meter) {
        quota = meter.calendar() != null;
    }

    @Override
    Reading read(Meter meter, long now, long amount) {
        Periods calendar = meter.calendar();
        long end = expiry <= now ? 0 : end(meter, now);
        if (end <= now) {
            return new Reading(0, calendar == null ? now : calendar.around(now).end(), Reading.FITS, now);
        }
        return new Reading(used, end, used + amount > meter.size() || meter.isPause() ? end : Reading.FITS, now);
    }

    @Override
    Reading charge(Operation operation, Reading before) {
        Meter meter = operation.meter();
        long now = before.time();
        if (meter.isPause()) {
            set(1, now, Math.max(before.resetAt(), now + operation.amount()));
        } else {
            long from = before.level() == 0 ? now : timeAfterCharge(meter, now);
            set(before.level() + operation.amount(), from, quota ? before.resetAt() : from + meter.period());
        }
        return new Reading(used, expiry, Reading.FITS, now);
    }

    @Override
    void refund(Operation operation, long now) {
        Reading current = read(operation.meter(), now, 0);
        long chargedUntil = requireNonNull(operation.receipt()).resetAt();
        // A change of anchor can have put a quota's end later.
        boolean same =
                quota ? chargedUntil > now && chargedUntil <= current.resetAt() : chargedUntil == current.resetAt();
        if (current.level() > 0 && same) {
            used = Math.max(0, used - operation.amount());
            // A window opens with the first request that counts.
            expiry = used == 0 ? 0 : expiry;
        }
    }

    @Override
    void keep(Meter meter, Reading reading) {
        if ((quota || time > reading.time()) && reading.resetAt() != expiry) {
            set(used, timeAfterCharge(meter, reading.time()), reading.resetAt());
        }
        expiry = Math.max(expiry, reading.resetAt());
    }

    @Override
    void mirror(Operation operation, Reading reading, boolean charged) {
        Meter meter = operation.meter();
        Periods calendar = meter.calendar();
        long from = meter.isPause() ? reading.time() : reading.resetAt() - meter.period();
        if (calendar != null) {
            Periods.Bounds period = calendar.around(reading.time());
            from = reading.resetAt() < period.end() ? period.start() - 1 : reading.time();
        }
        set(reading.level(), from, reading.level() == 0 ? 0 : reading.resetAt());
    }

    @Override
    double used(long now) {
        return (double) used;
    }

    @Override
    boolean isQuota() {
        return quota && size > 0;
    }

    @Override
    int bytes() {
        return BYTES;
    }

    /** When the count ends by these numbers, which may have been already. */
    private long end(Meter meter, long now) {
        boolean steppedBack = time > now + SMALL_STEP_MILLIS;
        Periods calendar = meter.calendar();
        if (calendar == null) {
            return (steppedBack ? now : time) + (meter.isPause() ? expiry - time : meter.period());
        }
        Periods.Bounds period = calendar.around(now);
        if (steppedBack || expiry - time > OTHER_UNIT * (period.end() - period.start())) {
            return time < period.start() ? 0 : period.end();
        }
        // Neither another anchor or zone, nor a small step of the clock, brings the end forward.
        return time < period.start() ? expiry : Math.max(expiry, period.end());
    }

    /** A count from before a change of anchor keeps its time, so that it is not carried through the next period too. */
    private long timeAfterCharge(Meter meter, long now) {
        Periods calendar = meter.calendar();
        boolean current = calendar != null && time >= calendar.around(now).start();
        return time > now + SMALL_STEP_MILLIS || (current && time < now) ? now : time;
    }

    private void set(long count, long from, long end) {
        used = Math.min(count, Meter.MAX_USED);
        time = from;
        expiry = end;
    }
}
