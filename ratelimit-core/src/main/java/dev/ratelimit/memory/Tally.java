package dev.ratelimit.memory;

import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Reading;

/**
 * One caller's usage of one meter. Not thread-safe. Reading changes nothing, so that the time since the last charge is
 * always judged by the numbers of the request at hand, exactly as in the Redis script.
 */
abstract sealed class Tally permits BucketTally, CountTally, LogTally {

    /** When the usage is forgotten, by the numbers that it was last charged under or any that keep it longer. */
    long expiry;

    static Tally of(Meter meter) {
        return switch (meter.algorithm()) {
            case TOKEN_BUCKET, LEAKY_BUCKET -> new BucketTally();
            case FIXED_WINDOW, QUOTA -> new CountTally();
            case SLIDING_WINDOW -> new LogTally();
        };
    }

    abstract Reading read(Meter meter, long now, long amount);

    /** Adds an amount that fits, and returns the new reading. */
    abstract Reading charge(Meter meter, long now, long amount);

    abstract void refund(Meter meter, long now, long amount, Reading receipt);

    /** Starts from usage that was seen elsewhere at {@code time}, in requests. */
    abstract void adopt(Meter meter, double used, long time, long resetAt);

    /** The most that a tally of this meter can come to take on the heap. */
    static int mostBytes(Meter meter) {
        return switch (meter.algorithm()) {
            case TOKEN_BUCKET, LEAKY_BUCKET -> BucketTally.BYTES;
            case FIXED_WINDOW, QUOTA -> CountTally.BYTES;
            case SLIDING_WINDOW -> LogTally.mostBytes(meter.size());
        };
    }

    /** Roughly what the tally takes on the heap. */
    abstract int bytes();

    /** How long the usage in a reading must be kept, by this meter's numbers. */
    long neededUntil(Meter meter, Reading reading) {
        return reading.resetAt();
    }
}
