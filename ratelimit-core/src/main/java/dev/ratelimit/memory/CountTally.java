package dev.ratelimit.memory;

import dev.ratelimit.Algorithm;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Periods;
import dev.ratelimit.store.Reading;

/** A fixed window or a quota: a count that ends all at once. */
final class CountTally extends Tally {

    static final int BYTES = 40;

    private long used;

    /** When a window opened, or when a quota was last charged. */
    private long at;

    @Override
    Reading read(Meter meter, long now, long amount) {
        long level;
        long resetAt;
        Periods calendar = meter.calendar();
        if (calendar == null) {
            level = expiry > now && at + meter.period() > now ? used : 0;
            resetAt = level > 0 ? at + meter.period() : now;
        } else {
            Periods.Bounds period = calendar.around(now);
            level = expiry > now && at >= period.start() ? used : 0;
            // A clock that steps back does not take the period back with it.
            resetAt = level > 0 && at > now ? expiry : period.end();
        }
        return new Reading(level, resetAt, level + amount > meter.size() ? resetAt : Reading.FITS, now);
    }

    @Override
    Reading charge(Meter meter, long now, long amount) {
        Reading before = read(meter, now, 0);
        boolean quota = meter.algorithm() == Algorithm.QUOTA;
        if (before.level() == 0 || (quota && now > at)) {
            at = now;
        }
        used = before.level() + amount;
        expiry = quota ? before.resetAt() : at + meter.period();
        return new Reading(used, expiry, Reading.FITS, now);
    }

    @Override
    void refund(Meter meter, long now, long amount, Reading receipt) {
        Reading current = read(meter, now, 0);
        if (current.level() > 0 && current.resetAt() == receipt.resetAt()) {
            used = Math.max(0, used - amount);
            // A window opens with the first request that counts.
            expiry = used == 0 ? 0 : expiry;
        }
    }

    @Override
    void adopt(Meter meter, double used, long time, long resetAt) {
        this.used = (long) used;
        at = meter.algorithm() == Algorithm.QUOTA ? time : resetAt - meter.period();
        expiry = resetAt;
    }

    @Override
    int bytes() {
        return BYTES;
    }
}
