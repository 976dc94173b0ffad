package dev.ratelimit.store;

/** What an operation does to its meter. */
public enum Action {
    /** Charges the amount, or refuses the decision. */
    ENFORCE,
    /** Charges the amount if it fits, and never refuses the decision. */
    SHADOW,
    /** Changes nothing. */
    PEEK,
    /** Gives back an earlier charge, as far as it is still counted. */
    REFUND,
    /** Forgets all usage. */
    RESET;

    public boolean charges() {
        return this == ENFORCE || this == SHADOW;
    }
}
