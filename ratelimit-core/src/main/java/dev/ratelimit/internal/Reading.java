package dev.ratelimit.internal;

/**
 * One caller's usage of one meter. Times are epoch milliseconds on the store's clock.
 *
 * @param level usage, in the meter's {@linkplain Meter#unit() units}
 * @param resetAt when a bucket is whole, a window or period ends, or the oldest request leaves a sliding window
 * @param fitsAt when the operation's amount will fit, or {@link #FITS}
 * @param time when the reading was taken
 */
public record Reading(long level, long resetAt, long fitsAt, long time, Source source) {

    /** The {@code fitsAt} of an amount that fits now. */
    public static final long FITS = 0;

    /** Where a reading comes from. */
    public enum Source {
        /** The store itself. */
        STORE,
        /** This instance's stand-in for a store that is away. */
        LOCAL,
        /** The stand-in, for a charge that is not going to be written back, so that its refund must not be either. */
        LOCAL_ONLY,
        /** Nowhere: the store is away, and the meter allows no stand-in. */
        NONE
    }

    public Reading(long level, long resetAt, long fitsAt, long time) {
        this(level, resetAt, fitsAt, time, Source.STORE);
    }

    public boolean fits() {
        return fitsAt == FITS;
    }

    /** The time until the amount fits. */
    public long waitMillis() {
        return fits() ? 0 : fitsAt - time;
    }

    public Reading with(long fitsAt, Source source) {
        return new Reading(level, resetAt, fitsAt, time, source);
    }
}
