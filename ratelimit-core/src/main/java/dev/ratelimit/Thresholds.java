package dev.ratelimit;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.store.Action;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import dev.ratelimit.store.Store;
import java.util.List;
import java.util.stream.Stream;

/**
 * Finds the thresholds to report. Watching for the request that crosses one would report it twice after a refund, and
 * never after a change of plan or an outage. So a node that sees usage at or above a threshold claims a mark in the
 * store, which only one can win in a period.
 */
final class Thresholds {

    /** After a claim that takes this long, the other thresholds are left to the caller's next request. */
    private static final long SLOW_NANOS = MILLISECONDS.toNanos(100);

    private final Store store;

    /** The end of the period for which a mark is known to be taken. Forgetting one costs only a call to the store. */
    private final Cache<Digest, Long> taken =
            Caffeine.newBuilder().maximumSize(50_000).executor(Runnable::run).build();

    Thresholds(Store store) {
        this.store = store;
    }

    List<PassedThreshold> passed(List<Usage> usages) {
        List<PassedThreshold> passed = List.of();
        for (Usage usage : usages) {
            List<Integer> percents = usage.limit().thresholds();
            // A refusal counts as well: a quota may have filled during an outage, or shrunk with the plan.
            if (percents.isEmpty()
                    || !usage.claim.action.charges()
                    || usage.resetAt().isEmpty()) {
                continue;
            }
            for (int percent : percents) {
                if (usage.used().orElseThrow() * 100 < usage.size().orElseThrow() * percent) {
                    break;
                }
                long start = System.nanoTime();
                if (claim(usage, percent)) {
                    passed = Stream.concat(passed.stream(), Stream.of(new PassedThreshold(percent, usage)))
                            .toList();
                }
                if (System.nanoTime() - start > SLOW_NANOS) {
                    return passed;
                }
            }
        }
        return passed;
    }

    private boolean claim(Usage usage, int percent) {
        Long periodEnd = requireNonNull(usage.reading).resetAt();
        Operation mark = new Operation(
                Action.ENFORCE,
                usage.claim.compiled.thresholdMeter(percent),
                usage.caller().digest(),
                1);
        if (periodEnd.equals(taken.getIfPresent(mark.identity()))) {
            return false;
        }
        Reading reading = store.apply(List.of(mark)).join().get(0);
        if (reading.source() != Reading.Source.STORE) {
            return false;
        }
        if (reading.resetAt() != periodEnd) {
            // The period ended in between, and the mark belongs to the new one.
            if (reading.fits()) {
                store.apply(List.of(mark.refund(reading))).join();
            }
            return false;
        }
        taken.put(mark.identity(), periodEnd);
        return reading.fits();
    }
}
