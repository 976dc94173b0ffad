package dev.ratelimit.store;

/** The store rejects its settings, or is away for an operation that has no stand-in. Decisions never throw this. */
public final class StoreException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    public StoreException(String message) {
        super(message);
    }
}
