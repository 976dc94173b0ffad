package dev.ratelimit;

import static java.util.Comparator.comparingLong;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.store.Store;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A limiter's waiters, in a {@link WaitingLine} for each set of limits and callers, within bounds. A request that is
 * admitted or refused at once never leaves its thread; all else happens on the timer's, and needs no lock.
 */
final class WaitingRoom {

    static final int MAX_WAITERS = 10_000;
    static final int MAX_WAITERS_IN_LINE = 5_000;

    private static final long MICROS = 1_000;
    private static final long CLOCK_STEP_MICROS = 10_000_000;

    private final Store store;
    private final int maxThreads;

    /** One caller cannot take them all. */
    private final int maxThreadsInLine;

    private final Map<Object, WaitingLine> lines = new ConcurrentHashMap<>();
    private final Map<Digest, Set<WaitingLine>> linesByUsage = new HashMap<>();
    private final AtomicLong lastTicket = new AtomicLong();

    /** The waiters that the store has refused, and that are not in their lines yet. */
    private final AtomicInteger joining = new AtomicInteger();

    private int waiters;
    private int threads;

    WaitingRoom(Store store, int maxThreads) {
        this.store = store;
        this.maxThreads = maxThreads;
        this.maxThreadsInLine = maxThreads - maxThreads / 4;
    }

    Waiter enter(Attempt attempt, long maxWaitNanos, boolean blocksThread) {
        return enter(new Waiter(attempt, nextTicket(), maxWaitNanos, blocksThread));
    }

    Waiter enter(Waiter waiter) {
        Object key = lines.isEmpty() ? null : keyOf(waiter.attempt);
        if (key == null || !lines.containsKey(key)) {
            askFirst(waiter);
        } else {
            Background.TIMER.execute(() -> {
                WaitingLine line = lines.get(key);
                if (line == null) {
                    askFirst(waiter);
                } else {
                    line.add(waiter);
                }
            });
        }
        return waiter;
    }

    /** Ends a wait as soon as possible. */
    void giveUp(Waiter waiter) {
        waiter.gaveUp = true;
        Background.TIMER.execute(() -> {
            if (waiter.line != null && !waiter.answer.isDone()) {
                waiter.line.gaveUp();
            }
        });
    }

    /** For each usage that was lowered, wakes the line that has waited longest for it. */
    void changed(List<Operation> changes) {
        if (!isEmpty() && !changes.isEmpty()) {
            Background.TIMER.execute(() -> changes.stream()
                    .filter(change -> change.action() != Action.FORCE)
                    .map(Operation::identity)
                    .forEach(usage -> linesByUsage.getOrDefault(usage, Set.of()).stream()
                            .filter(line -> line.waitsFor(usage))
                            .min(comparingLong(WaitingLine::firstTicket))
                            .ifPresent(WaitingLine::wake)));
        }
    }

    void overridesChanged(OverrideIndex overrides) {
        if (!isEmpty()) {
            Background.TIMER.execute(
                    () -> List.copyOf(lines.values()).forEach(line -> line.overridesChanged(overrides)));
        }
    }

    CompletableFuture<List<Reading>> apply(List<Operation> operations) {
        try {
            return store.apply(operations);
        } catch (RuntimeException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** Counts a waiter, if there is room for one more beside those of its line. */
    boolean reserve(Waiter waiter, int waitersInLine, int threadsInLine) {
        if (waiters >= MAX_WAITERS
                || waitersInLine >= MAX_WAITERS_IN_LINE
                || (waiter.blocksThread && (threads >= maxThreads || threadsInLine >= maxThreadsInLine))) {
            return false;
        }
        waiters++;
        threads += waiter.blocksThread ? 1 : 0;
        return true;
    }

    void release(Waiter waiter) {
        waiters--;
        threads -= waiter.blocksThread ? 1 : 0;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A place that stays lapses by itself.
    void leave(Waiter waiter) {
        if (waiter.leave != null) {
            apply(List.of(waiter.leave));
        }
    }

    void close(WaitingLine line) {
        lines.remove(line.key, line);
        for (Digest usage : line.usages()) {
            linesByUsage.computeIfPresent(usage, (same, set) -> set.remove(line) && set.isEmpty() ? null : set);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // It only completes another future.
    private void askFirst(Waiter waiter) {
        List<Operation> sent = waiter.operations(false, 0);
        long askedAt = store.millis();
        apply(sent).whenComplete((readings, failure) -> {
            if (failure != null) {
                waiter.answer.completeExceptionally(failure);
            } else if (waiter.attempt.outcome(readings) != Outcome.REFUSED || !waits(waiter, sent, readings, askedAt)) {
                waiter.answer.complete(readings);
            }
        });
    }

    private boolean waits(Waiter waiter, List<Operation> sent, List<Reading> refusal, long askedAt) {
        long heardAt = Waiter.now();
        waiter.refused(sent, refusal, heardAt);
        if (!new Forecast(refusal, heardAt).of(waiter, heardAt).inTime()) {
            leave(waiter);
            return false;
        }
        joining.incrementAndGet();
        Background.TIMER.execute(() -> {
            lines.computeIfAbsent(
                            keyOf(waiter.attempt),
                            key -> open(new WaitingLine(this, store, key, waiter.attempt, refusal, heardAt, askedAt)))
                    .add(waiter);
            joining.decrementAndGet();
        });
        return true;
    }

    private WaitingLine open(WaitingLine line) {
        for (Digest usage : line.usages()) {
            linesByUsage.computeIfAbsent(usage, same -> new HashSet<>()).add(line);
        }
        return line;
    }

    private boolean isEmpty() {
        return joining.get() == 0 && lines.isEmpty();
    }

    /** Tickets grow, unless the store's clock steps far back. Chance parts two instances' tickets of one millisecond. */
    private long nextTicket() {
        long now = store.millis() * MICROS + ThreadLocalRandom.current().nextLong(MICROS);
        return lastTicket.updateAndGet(last -> now > last || now < last - CLOCK_STEP_MICROS ? now : last + 1);
    }

    /** Attempts share a line if they differ only in their costs and their patience. */
    private static Object keyOf(Attempt attempt) {
        return List.of(
                attempt.layout(),
                attempt.operations.stream()
                        .map(it -> List.of(it.action(), it.meter(), it.caller()))
                        .toList());
    }
}
