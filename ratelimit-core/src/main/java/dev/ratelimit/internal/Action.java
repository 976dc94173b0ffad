package dev.ratelimit.internal;

/** What an operation does to its meter. */
public enum Action {
    /** Charges the amount, or refuses the decision. */
    ENFORCE,
    /** Charges the amount if it fits, and never refuses the decision. */
    SHADOW,
    /** Changes nothing. */
    PEEK,
    /** Gives back an earlier charge or a part of it, as far as it is still counted. Releases a slot. */
    REFUND,
    /** Forgets all usage. */
    RESET,
    /** Charges the amount whether it fits or not. Renews a slot, or takes it again. Starts a pause. */
    FORCE,
    /**
     * Gives a ticket its place in the meter's queue, after the decision's charges. The reading's level is the amount
     * that waits ahead of it.
     */
    QUEUE,
    /** Takes a ticket out of the meter's queue. */
    LEAVE;

    /** Tells whether the action asks to spend, and so depends on the {@link Verdict}. */
    public boolean charges() {
        return this == ENFORCE || this == SHADOW;
    }
}
