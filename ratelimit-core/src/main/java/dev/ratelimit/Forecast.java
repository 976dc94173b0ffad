package dev.ratelimit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.util.ArrayList;
import java.util.List;

/**
 * Tells from one set of readings when the waiters of a line can be served, going through them from first to last. A
 * turn is never put later than the limits' present usage implies, so nobody is refused who would be served in time.
 * Times are {@link Waiter#now()}'s.
 */
final class Forecast {

    /**
     * What one waiter can expect.
     *
     * @param turn when the limits that only time can free have room
     * @param pollUntil if a release or a refund is needed as well, when it stops waiting for that; otherwise NEVER
     * @param forRefunds whether a refund is
     */
    record Outlook(boolean inTime, long turn, long pollUntil, boolean forRefunds) {

        boolean polls() {
            return pollUntil != NEVER;
        }
    }

    static final long NEVER = Long.MAX_VALUE;

    private static final long RETRY_MILLIS = 1_000;

    private final List<Reading> readings;
    private final long heardAt;

    /** By operation, the amount and the latest turn of the waiters so far. */
    private final long[] ahead;

    private final long[] latestTurn;

    Forecast(List<Reading> readings, long heardAt) {
        this.readings = readings;
        this.heardAt = heardAt;
        this.ahead = new long[readings.size()];
        this.latestTurn = new long[readings.size()];
    }

    /** The outlook for a waiter that stands behind those added so far. */
    Outlook of(Waiter waiter, long now) {
        Attempt attempt = waiter.attempt;
        boolean inTime = true;
        boolean forRefunds = false;
        long turn = 0;
        long pollUntil = NEVER;
        for (int claim = 0; claim < attempt.claims.length; claim++) {
            long deadline = waiter.deadline(claim);
            long timed = turn(waiter, attempt.pauseOf(claim));
            long room = turn(waiter, attempt.chargeOf(claim));
            if (room > 0 && attempt.claims[claim].compiled.limit.algorithm() == Algorithm.CONCURRENCY) {
                pollUntil = Math.min(pollUntil, deadline);
            } else if (room > 0 && refundsCanMakeRoom(attempt, claim)) {
                long forOutcomes = waiter.arrivedAt + MILLISECONDS.toNanos(CompiledLimit.PENDING_MILLIS);
                pollUntil = Math.min(pollUntil, Math.max(deadline, forOutcomes));
                forRefunds = true;
            } else {
                timed = Math.max(timed, room);
            }
            inTime &= timed <= deadline;
            turn = Math.max(turn, timed);
        }
        return new Outlook(inTime && Math.max(now, turn) < pollUntil, turn, pollUntil, forRefunds);
    }

    void add(Waiter waiter) {
        for (int place = 0; place < ahead.length; place++) {
            latestTurn[place] = turn(waiter, place);
            ahead[place] += waiter.attempt.operations.get(place).amount();
        }
    }

    /**
     * The readings that refuse a waiter, with the waits that it would have behind those added so far.
     *
     * @param blocked the operation that refuses it in any case
     * @param elapsed the store's milliseconds since the readings
     * @param soon whether those ahead may all be refunded, so that it is worth trying again in a moment
     */
    List<Reading> refusal(Waiter waiter, int blocked, long elapsed, boolean soon) {
        List<Reading> refusal = new ArrayList<>(readings.size());
        for (int place = 0; place < readings.size(); place++) {
            Reading then = readings.get(place);
            long time = then.time() + elapsed;
            long turn = turn(waiter, place);
            long fitsAt = turn == 0 && place != blocked
                    ? Reading.FITS
                    : Math.max(time + 1, then.time() + NANOSECONDS.toMillis(turn - heardAt));
            if (soon && fitsAt != Reading.FITS) {
                fitsAt = Math.min(fitsAt, time + RETRY_MILLIS);
            }
            refusal.add(new Reading(then.level(), Math.max(then.resetAt(), time), fitsAt, time, then.source()));
        }
        return refusal;
    }

    /** When an operation will fit; 0 if there is none, or if it did when the readings were taken. */
    private long turn(Waiter waiter, int place) {
        if (place < 0 || waiter.attempt.operations.get(place).action() != Action.ENFORCE) {
            return 0;
        }
        Operation operation = waiter.attempt.operations.get(place);
        Reading reading = readings.get(place);
        long fitsAt = operation.meter().earliest(reading, ahead[place] + operation.amount());
        long own = fitsAt == Reading.FITS ? 0 : Waiter.later(heardAt, fitsAt - reading.time());
        long turn = Math.max(own, Math.max(waiter.turns[place], latestTurn[place]));
        return turn > heardAt ? turn : 0;
    }

    private boolean refundsCanMakeRoom(Attempt attempt, int claim) {
        if (attempt.pendingOf(claim) < 0) {
            return false;
        }
        Operation charge = attempt.operations.get(attempt.chargeOf(claim));
        long used =
                charge.meter().requests(readings.get(attempt.chargeOf(claim)).level());
        long pending = readings.get(attempt.pendingOf(claim)).level();
        return used - pending + charge.amount() <= charge.meter().size();
    }
}
