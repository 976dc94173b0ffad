package dev.ratelimit;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.store.Store;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Finds the thresholds and the overage to report. Watching for the request that crosses a line would report it twice
 * after a refund, and never after a change of plan or an outage. So an instance that sees usage past the line claims a
 * mark in the store, which only one can win in a period.
 */
final class QuotaEvents {

    private static final CompletableFuture<List<QuotaEvent>> NONE = completedFuture(List.of());

    private final Store store;
    private final Consumer<QuotaEvent> listener;

    /** The end of the period for which a mark is known to be taken. Forgetting one costs only a call to the store. */
    private final Cache<Digest, Long> taken =
            Caffeine.newBuilder().maximumSize(50_000).executor(Runnable::run).build();

    QuotaEvents(Store store, Consumer<QuotaEvent> listener) {
        this.store = store;
        this.listener = listener;
    }

    /** A refusal counts as well: a quota may have filled during an outage, or shrunk with the plan. */
    CompletableFuture<List<QuotaEvent>> afterDecision(List<Usage> usages) {
        CompletableFuture<List<QuotaEvent>> found = NONE;
        for (int i = 0; i < usages.size(); i++) {
            Usage usage = usages.get(i);
            // A reservation may turn out much smaller, so it is judged when it is settled.
            if (usage.charge == null || !usage.limit().hasFinalCost()) {
                found = add(found, usage);
            }
        }
        return found;
    }

    CompletableFuture<List<QuotaEvent>> afterSettlement(List<Usage> usages) {
        CompletableFuture<List<QuotaEvent>> found = NONE;
        for (Usage usage : usages) {
            found = add(found, usage);
        }
        return found;
    }

    /** Runs the application's code. */
    void publish(List<QuotaEvent> events) {
        for (int i = 0; i < events.size(); i++) {
            QuotaEvent event = events.get(i);
            Background.guarded("The listener for quota events", () -> listener.accept(event));
        }
    }

    private CompletableFuture<List<QuotaEvent>> add(CompletableFuture<List<QuotaEvent>> found, Usage usage) {
        if (usage.limit().algorithm() != Algorithm.QUOTA
                || usage.claim.action != Action.ENFORCE
                || usage.reading == null
                || !usage.known()) {
            return found;
        }
        CompletableFuture<List<QuotaEvent>> all = found;
        long size = usage.size().orElseThrow();
        for (int percent : usage.limit().thresholds()) {
            if (size > 0 && usage.used().orElseThrow() * 100 >= size * percent) {
                all = add(all, new PassedThreshold(percent, usage), String.valueOf(percent));
            }
        }
        return usage.overage().orElse(0) > 0 ? add(all, new OverageStarted(usage), CompiledLimit.OVERAGE) : all;
    }

    /** All marks are asked for at once, so that a slow store is waited for only once. */
    private CompletableFuture<List<QuotaEvent>> add(
            CompletableFuture<List<QuotaEvent>> found, QuotaEvent event, String name) {
        Usage usage = event.usage();
        Long periodEnd = requireNonNull(usage.reading).resetAt();
        CompiledLimit limit = usage.claim.compiled;
        Digest caller = usage.caller().digest(store);
        Digest key = caller.within(limit.markIdentity(name));
        if (periodEnd.equals(taken.getIfPresent(key))) {
            return found;
        }
        Operation mark = new Operation(Action.ENFORCE, limit.mark(name, periodEnd), caller, 1);
        return found.thenCombine(
                store.apply(List.of(mark)).thenCompose(readings -> won(mark, readings.get(0), periodEnd)),
                (earlier, won) ->
                        won ? Stream.concat(earlier.stream(), Stream.of(event)).toList() : earlier);
    }

    private CompletableFuture<Boolean> won(Operation mark, Reading reading, long periodEnd) {
        if (reading.source() != Reading.Source.STORE) {
            return completedFuture(false);
        }
        if (reading.fits() && reading.resetAt() != periodEnd) {
            // The period ended in between, and the mark belongs to the new one.
            return store.apply(List.of(mark.undo(reading))).thenApply(undone -> false);
        }
        taken.put(mark.identity(), periodEnd);
        return completedFuture(reading.fits());
    }
}
