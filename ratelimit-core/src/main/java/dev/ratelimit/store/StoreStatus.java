package dev.ratelimit.store;

/**
 * Whether a store is serving.
 *
 * @param state the worst state among the store's servers
 * @param detail which server fails and why; empty while all is well
 */
public record StoreStatus(State state, String detail) {

    /** All is well. */
    public static final StoreStatus AVAILABLE = new StoreStatus(State.AVAILABLE, "");

    /** From best to worst. */
    public enum State {
        /** Decisions come from the store. */
        AVAILABLE,
        /** A server is away, and is expected back. */
        OUTAGE,
        /** A server rejects the credentials, permissions or settings. That will not pass by itself. */
        REJECTED
    }
}
