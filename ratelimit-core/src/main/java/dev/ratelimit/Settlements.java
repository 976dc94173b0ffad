package dev.ratelimit;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.store.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends the store what changes after an admission: refunds, final costs and releases. */
final class Settlements {

    /** A charge makes two operations at most, so one decision's always go in one call. */
    private static final int MAX_OPERATIONS = 2 * RateLimiter.MAX_CLAIMS;

    private final Store store;
    private final Leases leases;
    private final WaitingRoom waitingRoom;
    private final QuotaEvents events;

    Settlements(Store store, WaitingRoom waitingRoom, QuotaEvents events) {
        this.store = store;
        this.leases = new Leases(store);
        this.waitingRoom = waitingRoom;
        this.events = events;
    }

    Charge open(Claim claim, Operation operation, Reading receipt, @Nullable Operation confirmation) {
        Leases.Lease lease = operation.holder() == 0 ? null : leases.hold(operation, receipt);
        return new Charge(this, claim, operation, receipt, confirmation, lease);
    }

    CompletableFuture<Void> settle(List<Charge> charges, Predicate<Usage> refunded) {
        return publish(startSettling(charges, refunded));
    }

    void settleAndWait(List<Charge> charges) {
        events.publish(startSettling(charges, usage -> false).join());
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a report.
    void report(List<Charge> charges, long amount, boolean adds) {
        List<Operation> changes = new ArrayList<>();
        charges.forEach(charge -> charge.report(amount, adds, changes));
        if (!changes.isEmpty()) {
            publish(send(charges, changes));
        }
    }

    /** Gives back whatever the usages were charged. Those that no permit can change must come here only once. */
    CompletableFuture<?> refund(List<Usage> usages) {
        List<Charge> charges = new ArrayList<>();
        List<Operation> changes = new ArrayList<>();
        for (Usage usage : usages) {
            if (usage.charge != null) {
                usage.charge.refund(changes);
                charges.add(usage.charge);
            } else if (usage.charged()) {
                changes.add(new Operation(
                        Action.REFUND,
                        requireNonNull(usage.claim.compiled.meter),
                        usage.caller().digest(store),
                        usage.cost(),
                        usage.reading));
            }
        }
        return send(charges, changes);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // It only completes another future.
    private CompletableFuture<List<QuotaEvent>> startSettling(List<Charge> charges, Predicate<Usage> refunded) {
        CompletableFuture<Void> offered = new CompletableFuture<>();
        CompletableFuture<?>[] settlements = new CompletableFuture<?>[charges.size()];
        List<Operation> changes = new ArrayList<>();
        for (int i = 0; i < settlements.length; i++) {
            Charge charge = charges.get(i);
            settlements[i] = charge.settle(offered, isRefunded(charge.usage, refunded), changes);
        }
        CompletableFuture<List<QuotaEvent>> sent = send(charges, changes).exceptionally(failure -> {
            Background.failed("The store", failure);
            return List.of();
        });
        sent.thenRun(() -> offered.complete(null));
        return CompletableFuture.allOf(settlements).thenCompose(all -> sent);
    }

    /** A predicate that throws must not keep the slots from being released. */
    private static boolean isRefunded(Usage usage, Predicate<Usage> refunded) {
        AtomicBoolean chosen = new AtomicBoolean();
        if (usage.limit().refundable()) {
            Background.guarded("A permit's choice of refunds", () -> chosen.set(refunded.test(usage)));
        }
        return chosen.get();
    }

    private CompletableFuture<List<QuotaEvent>> send(List<Charge> charges, List<Operation> changes) {
        CompletableFuture<List<Reading>> readings = completedFuture(List.of());
        for (Charge charge : charges) {
            if (charge.lease != null) {
                readings = readings.thenCombine(charge.lease.stop(), (none, renewed) -> none);
            }
        }
        for (int from = 0; from < changes.size(); from += MAX_OPERATIONS) {
            List<Operation> part = changes.subList(from, Math.min(from + MAX_OPERATIONS, changes.size()));
            readings = readings.thenCompose(earlier -> store.apply(part)
                    .thenApply(more -> earlier.isEmpty()
                            ? more
                            : Stream.concat(earlier.stream(), more.stream()).toList()));
        }
        return readings.thenCompose(all -> heard(charges, changes, all));
    }

    private CompletableFuture<List<QuotaEvent>> heard(
            List<Charge> charges, List<Operation> changes, List<Reading> readings) {
        waitingRoom.changed(changes);
        List<Usage> settled = new ArrayList<>();
        for (Charge charge : charges) {
            Usage usage = charge.stands() ? charge.usage : null;
            for (int i = 0; i < changes.size(); i++) {
                if (charge.isChangedBy(changes.get(i))) {
                    usage = new Usage(charge.usage.claim, readings.get(i), charge);
                    if (charge.lease != null) {
                        charge.lease.released(changes.get(i), readings.get(i));
                    }
                }
            }
            if (usage != null && !charge.refunded()) {
                settled.add(usage);
            }
        }
        return events.afterSettlement(settled);
    }

    private CompletableFuture<Void> publish(CompletableFuture<List<QuotaEvent>> found) {
        return Background.then(found, events::publish);
    }
}
