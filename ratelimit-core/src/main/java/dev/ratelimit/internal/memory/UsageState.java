package dev.ratelimit.internal.memory;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;

/**
 * One caller's usage of one meter. Guarded by its own monitor. Reading changes nothing, so that the time since the
 * last charge is always judged by the numbers of the request at hand, exactly as in the Redis script.
 */
abstract sealed class UsageState extends Entry permits BucketState, CountState, LogState, SlotState {

    /**
     * When the clock steps back by no more than this, usage waits for it to catch up, so that a clock that wavers frees
     * nothing. After a larger step, the latest charge counts as made now.
     */
    static final long SMALL_STEP_MILLIS = 10_000;

    /** Whether this is a copy of another store's reading, and has not been changed here. */
    boolean mirrored;

    /** The time of that reading, or else of the latest call to the store that used this. */
    long openedAt;

    /** The size under which it was last charged, without overage; negative for a shadow limit. */
    float size = 1;

    static UsageState of(Meter meter) {
        return switch (meter.algorithm()) {
            case TOKEN_BUCKET, LEAKY_BUCKET -> new BucketState();
            case FIXED_WINDOW, QUOTA -> new CountState(meter);
            case SLIDING_WINDOW -> new LogState();
            case CONCURRENCY -> new SlotState();
        };
    }

    final void noteSize(Operation operation) {
        if (operation.action().charges() || filedBytes == 0) {
            long own = Math.max(1, operation.meter().size() - operation.meter().overage());
            size = (float) (operation.action() == Action.SHADOW ? -own : own);
        }
    }

    /** Runs before anything else is done with the state, in each call to the store. */
    void open(Meter meter, long now) {}

    /** The amount is at most the meter's size. */
    abstract Reading read(Meter meter, long now, long amount);

    /** Adds the operation's amount to what was just read, whether it fits or not, and returns the new reading. */
    abstract Reading charge(Operation operation, Reading before);

    abstract void refund(Operation operation, long now);

    /** After a refusal: slower numbers than those of the last charge need the usage for longer. */
    abstract void keep(Meter meter, Reading reading);

    /** Replaces the usage with what another store reported for an operation. */
    abstract void mirror(Operation operation, Reading reading, boolean charged);

    /** Roughly what is still counted, in the limit's unit. */
    abstract double used(long now);

    /** When an amount fits that a queue asks for, and that may be more than the size. */
    long turn(Meter meter, long now, long amount) {
        return meter.earliest(read(meter, now, 0), amount);
    }

    /** Shadow limits come below all others. */
    @Override
    float spent(long now) {
        double share = used(now) / Math.abs(size);
        return (float) (size > 0 ? share : -1 / (1 + share));
    }
}
