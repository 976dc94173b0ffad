package dev.ratelimit;

/** How a decision came out. */
public enum Outcome {
    /** Every enforced limit had room, and all were charged. */
    ADMITTED,
    /** A limit had no room. Nothing was charged. */
    REFUSED,
    /** The store is away, and a policy is set to {@link OnOutage#UNAVAILABLE}. Nothing was charged. */
    UNAVAILABLE
}
