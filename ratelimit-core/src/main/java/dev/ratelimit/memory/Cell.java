package dev.ratelimit.memory;

import dev.ratelimit.Algorithm;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Reading;
import org.jspecify.annotations.Nullable;

/** What the store keeps for one caller and meter. Guarded by the caller's lock. */
final class Cell {

    /** The cell, its key, and the cache's nodes. */
    private static final int OVERHEAD_BYTES = 232;

    private @Nullable Tally tally;

    // What another store last reported. It becomes a tally only when needed, which is in an outage.
    private double seenUsed;
    private long seenAt;
    private long seenResetAt;
    private long seenExpiry;

    // What the cache was last told; see UsageCache.
    long filedUntil;
    int filedBytes;
    UsageCache.@Nullable Reserve reserve;

    Tally tally(Meter meter) {
        Tally current = tally;
        if (current == null) {
            current = Tally.of(meter);
            if (seenUsed > 0) {
                current.adopt(meter, seenUsed, seenAt, seenResetAt);
            }
            tally = current;
        }
        return current;
    }

    void clear() {
        tally = null;
        seenUsed = 0;
        seenExpiry = 0;
    }

    /** Replaces the usage with what another store reported, unless it has reported something later. */
    void see(Meter meter, Reading reading, boolean mayHaveFallen) {
        double used = (double) reading.level() / meter.unit();
        if (tally == null
                && (reading.time() < seenAt || (reading.time() == seenAt && used < seenUsed && !mayHaveFallen))) {
            return;
        }
        tally = null;
        seenUsed = used;
        seenAt = reading.time();
        seenResetAt = reading.resetAt();
        seenExpiry = meter.algorithm() == Algorithm.SLIDING_WINDOW ? seenAt + meter.period() : seenResetAt;
    }

    long expiry() {
        return tally == null ? seenExpiry : tally.expiry;
    }

    static int mostBytes(Meter meter) {
        return OVERHEAD_BYTES + Tally.mostBytes(meter);
    }

    int bytes() {
        return OVERHEAD_BYTES + (tally == null ? 0 : tally.bytes());
    }
}
