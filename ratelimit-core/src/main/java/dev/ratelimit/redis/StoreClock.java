package dev.ratelimit.redis;

import java.time.Instant;
import java.time.InstantSource;

/**
 * This instance's estimate of Redis's clock. The script never trusts it: it serves to choose the calendar periods that are
 * sent along, and as the fallback's clock, so that an outage does not move the time.
 */
final class StoreClock implements InstantSource {

    /** A reply's own delay is not a difference between clocks. */
    private static final long TOLERANCE_MILLIS = 100;

    private final InstantSource local;
    private final boolean sendsTime;
    private volatile long offset;

    StoreClock(InstantSource local, boolean sendsTime) {
        this.local = local;
        this.sendsTime = sendsTime;
    }

    /** Starts at the system's time, and ignores its steps. */
    static InstantSource steady() {
        Instant start = Instant.now();
        long startNanos = System.nanoTime();
        return new InstantSource() {
            @Override
            public Instant instant() {
                return Instant.ofEpochMilli(millis());
            }

            @Override
            public long millis() {
                return start.toEpochMilli() + (System.nanoTime() - startNanos) / 1_000_000;
            }
        };
    }

    @Override
    public Instant instant() {
        return Instant.ofEpochMilli(millis());
    }

    @Override
    public long millis() {
        return local.millis() + offset;
    }

    long localMillis() {
        return local.millis();
    }

    /** The time for the script, or 0 for Redis's own. */
    long scriptTime() {
        return sendsTime ? local.millis() : 0;
    }

    /** Learns from a reply to a call that left at {@code sentAt} on the local clock. */
    void heard(long redisTime, long sentAt) {
        long receivedAt = local.millis();
        long estimate = redisTime - offset;
        if (!sendsTime && (estimate < sentAt - TOLERANCE_MILLIS || estimate > receivedAt + TOLERANCE_MILLIS)) {
            offset = redisTime - receivedAt;
        }
    }
}
