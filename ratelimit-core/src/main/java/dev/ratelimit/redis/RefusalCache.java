package dev.ratelimit.redis;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Remembers refusals for a second at most, so that a flood does not reach Redis. Until its wait ends, only a refund or
 * a reset can overturn a refusal; the first kind is never remembered, and the second may be late by that second.
 */
final class RefusalCache {

    private static final long MAX_MILLIS = 1_000;
    private static final int SIZE = 1 << 12;

    /** Times are on the local clock. It expires as if Redis had answered at once, and so never late. */
    private record Refusal(List<Operation> operations, List<Reading> readings, long heardAt, long until) {}

    /** A newer refusal takes the place of any other that hashes alike. */
    private final AtomicReferenceArray<@Nullable Refusal> table = new AtomicReferenceArray<>(SIZE);

    /** The readings for the same keys, limits, numbers and cost, as of now; or null. */
    @Nullable
    List<Reading> recall(List<Operation> operations, long now) {
        Refusal refusal = table.get(index(operations));
        if (refusal == null
                || now < refusal.heardAt()
                || now >= refusal.until()
                || !refusal.operations().equals(operations)) {
            return null;
        }
        long elapsed = now - refusal.heardAt();
        List<Reading> readings = new ArrayList<>(operations.size());
        for (int i = 0; i < operations.size(); i++) {
            Reading then = refusal.readings().get(i);
            Meter meter = operations.get(i).meter();
            long time = then.time() + elapsed;
            long level = Math.max(0, then.level() - elapsed * meter.refill());
            readings.add(new Reading(level, Math.max(then.resetAt(), time), then.fitsAt(), time));
        }
        return readings;
    }

    /** A decision that was not atomic may have been refused for a charge that another has since given back. */
    void learn(List<Operation> operations, List<Reading> readings, boolean atomic, long askedAt, StoreClock clock) {
        if (operations.get(0).action() == Action.RESET) {
            forget(operations.get(0).caller());
        }
        if (!atomic || Verdict.of(operations, readings) != Verdict.REFUSED) {
            return;
        }
        long millis = MAX_MILLIS;
        for (int i = 0; i < operations.size(); i++) {
            Reading reading = readings.get(i);
            if (reading.source() != Reading.Source.STORE
                    || (!reading.fits() && operations.get(i).refusalMayEndEarly())) {
                return;
            }
            // Until any of the readings would change.
            if (!reading.fits()) {
                millis = Math.min(millis, reading.fitsAt() - reading.time());
            }
            if (reading.resetAt() > reading.time()) {
                millis = Math.min(millis, reading.resetAt() - reading.time());
            }
        }
        table.set(index(operations), new Refusal(operations, readings, clock.localMillis(), askedAt + millis));
    }

    private void forget(Digest caller) {
        for (int i = 0; i < SIZE; i++) {
            Refusal refusal = table.get(i);
            if (refusal != null
                    && refusal.operations().stream()
                            .anyMatch(operation -> operation.caller().equals(caller))) {
                table.set(i, null);
            }
        }
    }

    private static int index(List<Operation> operations) {
        int hash = 0;
        for (Operation operation : operations) {
            hash = 31 * hash + operation.identity().hashCode() + Long.hashCode(operation.amount());
        }
        return hash & (SIZE - 1);
    }
}
