package dev.ratelimit.spring.internal.policy;

/** What happens to a request that lacks a limit's key. */
public enum OnMissingKey {
    /** The client address stands in for the key. */
    ADDRESS,
    /** The limit does not apply. */
    SKIP,
    /** The request gets a 400. */
    REFUSE
}
