package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;

/** What one connection's replies tell of its distance, its speed and its server's clock. Only the I/O thread has it. */
final class Timing {

    private static final long DISTANT_NANOS = MICROSECONDS.toNanos(600);
    private static final long CLOCK_MEMORY_NANOS = SECONDS.toNanos(2);
    private static final long UNKNOWN = Long.MIN_VALUE;

    /** So many timeouts in a row, in each of which most decisions expire, are an outage. */
    private static final int SLOW_SPELLS = 3;

    private long shortestTrip = Long.MAX_VALUE;
    private long latestTrip;

    // Redis's clock less ours. A reply's delay makes it look smaller, and the shards behind a proxy may differ. So the
    // greatest of the recent ones counts: a deadline that is too late does less harm than one that is too early.
    private long offset = UNKNOWN;
    private long earlierOffset = UNKNOWN;
    private long offsetSince = System.nanoTime();

    private int inTimeLessExpired;
    private int slowSpells;

    void replied(ScriptCall call, long redisMillis) {
        long now = System.nanoTime();
        latestTrip = now - call.sentNanos;
        shortestTrip = Math.min(shortestTrip, latestTrip);
        if (now - offsetSince > CLOCK_MEMORY_NANOS) {
            earlierOffset = offset;
            offset = UNKNOWN;
            offsetSince = now;
        }
        offset = Math.max(offset, redisMillis - NANOSECONDS.toMillis(now));
        for (Request request : call.requests) {
            inTimeLessExpired += request.overdue() ? 0 : weight(request);
        }
    }

    void expired(List<Request> requests) {
        inTimeLessExpired -= requests.stream().mapToInt(Timing::weight).sum();
    }

    /** Redis's time at a {@link System#nanoTime()}, or 0 if that is not known yet. */
    long redisMillis(long nanoTime) {
        return offset == UNKNOWN ? 0 : NANOSECONDS.toMillis(nanoTime) + Math.max(offset, earlierOffset);
    }

    /** Whether a call spends its time on the wire, so that waiting to share the next one would save nothing. */
    boolean wireIsTheLimit(ScriptCall oldestInFlight) {
        return shortestTrip >= DISTANT_NANOS
                && Math.max(latestTrip, System.nanoTime() - oldestInFlight.sentNanos) / 2 < shortestTrip;
    }

    /** To be asked once in each timeout. */
    boolean staysTooSlow() {
        slowSpells = inTimeLessExpired < 0 ? slowSpells + 1 : 0;
        inTimeLessExpired = 0;
        return slowSpells >= SLOW_SPELLS;
    }

    /** Write-backs do not count: each decision that expires adds some, and those that are in time would outnumber it. */
    private static int weight(Request request) {
        return request.writeBack == null ? 1 : 0;
    }
}
