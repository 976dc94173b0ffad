package dev.ratelimit;

/** What a policy does while Redis is away. */
public enum OnOutage {
    /** Each instance enforces the limits in memory, starting from the usage that it last saw. */
    LOCAL,
    /** Every request is admitted. */
    ADMIT,
    /** No request is admitted: the outcome is {@link Outcome#UNAVAILABLE}, which is a 503 over HTTP. */
    UNAVAILABLE
}
