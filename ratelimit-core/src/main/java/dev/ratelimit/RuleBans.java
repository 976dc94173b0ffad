package dev.ratelimit;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.internal.SharedTable.Row;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Counts offences in a sliding window of the store, and stores the bans that they start. Those have a table of their
 * own, so that a flood of them takes no room from what people set. Thread-safe. Never blocks.
 */
final class RuleBans {
    private static final String BY = "rule";
    private static final Rate ANY_RATE = Rate.parse("1/s");

    private static final int MAX_BANS = 50_000;
    private static final int MAX_WAITING = 10_000;

    /** After a failure, so that a flood does not keep trying a table that is full or away. */
    private static final long REST_NANOS = MILLISECONDS.toNanos(200);

    private record Waiting(Row row, Caller caller, CompletableFuture<Void> done) {}

    final SharedTable table;

    private final Store store;
    private final Consumer<OverrideEvent> events;
    private final Map<Digest, Waiting> waiting = new ConcurrentHashMap<>();
    private final Executor writer = Background.oneThread("ratelimit-bans");
    private final Warnings warnings = new Warnings(Overrides.class);
    private volatile long restsUntil = System.nanoTime();

    RuleBans(Store store, Consumer<OverrideEvent> events) {
        this.store = store;
        this.table = store.table("bans by rule", MAX_BANS);
        this.events = events;
    }

    CompletableFuture<Void> countOffence(BanTrigger trigger, Caller caller) {
        Digest digest = caller.digest(table.naming());
        Meter offences = offences(trigger.policy().name(), trigger.after());
        return store.apply(List.of(new Operation(Action.ENFORCE, offences, digest, 1)))
                .thenCompose(readings -> {
                    Reading reading = readings.get(0);
                    if (reading.fits() && reading.level() < offences.size()) {
                        return completedFuture(null);
                    }
                    Row row =
                            OverrideEntry.rowOf(OverrideChange.banByRule(trigger, caller), digest, BY, store.millis());
                    if (!trigger.shadow()) {
                        return start(row, caller);
                    }
                    OverrideEntry ban = OverrideEntry.of(row);
                    // Of offences that come together, only one fills the window.
                    if (reading.fits()) {
                        raise(OverrideEvent.Action.SHADOW_BAN, ban, caller);
                    }
                    return forgetOffences(ban);
                });
    }

    /** A caller starts from zero when its ban ends. */
    CompletableFuture<Void> forgetOffences(OverrideEntry ban) {
        Meter offences = offences(ban.policy(), ANY_RATE);
        return store.apply(List.of(new Operation(Action.RESET, offences, ban.callerDigest(), 0)))
                .thenAccept(readings -> {});
    }

    /** If the ban is not stored, the offences stay counted, and the next one tries again. */
    private CompletableFuture<Void> start(Row row, Caller caller) {
        if (System.nanoTime() - restsUntil < 0 || waiting.size() >= MAX_WAITING) {
            return completedFuture(null);
        }
        Waiting ban = new Waiting(row, caller, new CompletableFuture<Void>().completeOnTimeout(null, 1, SECONDS));
        Waiting earlier = waiting.putIfAbsent(row.key(), ban);
        if (earlier == null) {
            writer.execute(() -> Background.guarded("Storing bans", this::storeWaiting));
        }
        return earlier == null ? ban.done() : earlier.done();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // It only completes another future.
    private void storeWaiting() {
        Map<Digest, Waiting> batch = new HashMap<>(waiting);
        Map<Digest, SharedTable.Edit> edits = new HashMap<>();
        Map<Digest, @Nullable Row> before = new HashMap<>();
        // A ban that another instance has started is not lengthened.
        batch.forEach((key, ban) -> edits.put(key, current -> current == null ? ban.row() : current));
        try {
            if (!edits.isEmpty()) {
                table.updateAll(edits, before);
            }
        } catch (StoreException e) {
            restsUntil = System.nanoTime() + REST_NANOS;
            warnings.onceAMinute(
                    "A ban by rule has not started, and the caller's limits still apply. " + e.getMessage());
        } finally {
            waiting.keySet().removeAll(batch.keySet());
        }
        batch.forEach((key, ban) -> {
            OverrideEntry entry = OverrideEntry.of(ban.row());
            if (before.containsKey(key) && before.get(key) == null) {
                raise(OverrideEvent.Action.SET, entry, ban.caller());
            }
            (before.containsKey(key) ? forgetOffences(entry) : completedFuture(null))
                    .thenRun(() -> ban.done().complete(null));
        });
    }

    private void raise(OverrideEvent.Action action, OverrideEntry ban, Caller caller) {
        Background.CALLBACKS.execute(() -> events.accept(new OverrideEvent(action, ban, BY, caller)));
    }

    /** Refundable, so that no instance remembers a full window after another has emptied it. */
    private static Meter offences(String policy, Rate after) {
        Digest identity = Digest.of(policy, "@offences");
        return new Meter(
                Algorithm.SLIDING_WINDOW,
                identity,
                identity,
                after.count(),
                0,
                after.periodMillis(),
                null,
                true,
                OnOutage.LOCAL);
    }
}
