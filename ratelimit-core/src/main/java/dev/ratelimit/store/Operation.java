package dev.ratelimit.store;

import org.jspecify.annotations.Nullable;

/**
 * One action on one caller's usage of one meter.
 *
 * @param amount in requests, at most the meter's size
 * @param receipt for a refund, the reading that its charge returned
 */
public record Operation(
        Action action,
        Meter meter,
        Digest caller,
        long amount,
        @Nullable Reading receipt) {

    public Operation(Action action, Meter meter, Digest caller, long amount) {
        this(action, meter, caller, amount, null);
    }

    /** Identifies this caller's usage of this meter. */
    public Digest identity() {
        return caller.within(meter.identity());
    }

    /** The form that changes nothing, and tells whether the amount would fit. */
    public Operation peek() {
        return new Operation(Action.PEEK, meter, caller, amount);
    }

    /** The operation that takes this one's charge back whole, whatever the algorithm. */
    public Operation undo(Reading charge) {
        return refund(charge);
    }

    public Operation refund(Reading charge) {
        return new Operation(Action.REFUND, meter, caller, amount, charge);
    }
}
