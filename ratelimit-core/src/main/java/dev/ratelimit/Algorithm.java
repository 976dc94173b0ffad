package dev.ratelimit;

/** How a limit counts. */
public enum Algorithm {
    /** Allows a burst, and refills continuously at the rate. */
    TOKEN_BUCKET,
    /** Another name for {@link #TOKEN_BUCKET}. The two share their usage. */
    LEAKY_BUCKET,
    /** A window that opens with the first request. After it closes, the next request opens a new one. */
    FIXED_WINDOW,
    /** No span of the window's length ever holds more than the count. */
    SLIDING_WINDOW,
    /** A calendar hour, day, week (from Monday) or month. */
    QUOTA,
    /** Slots, each held from a request's admission until its {@link Permit} is settled. See {@link Limit#concurrent}. */
    CONCURRENCY;

    /** Tells whether this is one of the two names of the bucket. */
    public boolean isBucket() {
        return this == TOKEN_BUCKET || this == LEAKY_BUCKET;
    }
}
