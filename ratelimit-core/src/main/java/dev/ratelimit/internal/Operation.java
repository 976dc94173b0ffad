package dev.ratelimit.internal;

import org.jspecify.annotations.Nullable;

/**
 * One action on one caller's usage of one meter.
 *
 * @param amount in the limit's unit; for a slot, 1. For a pause, its milliseconds, or 0 to check it
 * @param receipt for a refund, the reading that its charge returned. A slot's release has none
 * @param holder names a slot, so that taking, renewing or releasing it twice does no harm; otherwise 0
 * @param ticket a waiter's place
 */
public record Operation(
        Action action,
        Meter meter,
        Digest caller,
        long amount,
        @Nullable Reading receipt,
        long holder,
        @Nullable Ticket ticket) {

    public Operation(Action action, Meter meter, Digest caller, long amount) {
        this(action, meter, caller, amount, null);
    }

    public Operation(Action action, Meter meter, Digest caller, long amount, @Nullable Reading receipt) {
        this(action, meter, caller, amount, receipt, 0, null);
    }

    /** Identifies this caller's usage of this meter. */
    public Digest identity() {
        return caller.within(meter.identity());
    }

    /** Identifies the queue for this caller's usage of this meter. */
    public Digest queue() {
        Digest usage = identity();
        return new Digest(usage.high(), ~usage.low());
    }

    /** The form that names its caller as {@link Naming#IN_PROCESS} does. */
    public Operation inProcess() {
        Digest twin = caller.twin();
        return twin == null ? this : new Operation(action, meter, twin, amount, receipt, holder, ticket);
    }

    /** The form that changes nothing, and tells whether the amount would fit. */
    public Operation peek() {
        return with(Action.PEEK, ticket);
    }

    public Operation with(Action action, @Nullable Ticket ticket) {
        return new Operation(action, meter, caller, amount, null, holder, ticket);
    }

    /** The operation that takes this one's charge back whole, whatever the algorithm. */
    public Operation undo(Reading charge) {
        return refund(amount, charge);
    }

    public Operation refund(long part, Reading charge) {
        return new Operation(Action.REFUND, meter, caller, part, holder == 0 ? charge : null, holder, null);
    }

    public Operation force(long more) {
        return new Operation(Action.FORCE, meter, caller, more, null, holder, null);
    }

    /** The usage that this operation adds under a verdict, which is negative for a refund. Slots and pauses add none. */
    public long change(Verdict verdict) {
        if (holder != 0 || meter.isPause()) {
            return 0;
        }
        return action == Action.REFUND ? -amount : action == Action.FORCE || verdict.charges(action) ? amount : 0;
    }

    /** Tells whether something other than time or a reset can end a refusal, which must then not be remembered. */
    public boolean refusalMayEndEarly() {
        return meter.refundable() || ticket != null;
    }
}
