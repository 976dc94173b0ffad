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

    /** Tells whether decisions come from the store. */
    public boolean serving() {
        return state == State.AVAILABLE || state == State.CLASH;
    }

    /** From best to worst. */
    public enum State {
        /** Decisions come from the store. */
        AVAILABLE,
        /** Decisions come from the store, where another application spends from limits of the same name. */
        CLASH,
        /** A server is away, and is expected back. */
        OUTAGE,
        /** A server rejects the credentials, permissions or settings. That will not pass by itself. */
        REJECTED
    }
}
