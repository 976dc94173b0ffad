package dev.ratelimit.spring.internal.policy;

/** When the headers may describe a limit. */
public enum Report {
    /** Whenever it has the fewest requests left. */
    ALWAYS,
    /** Only when it refuses. */
    ON_REFUSAL,
    /** Never. */
    NEVER
}
