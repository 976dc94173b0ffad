package dev.ratelimit.outage;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import dev.ratelimit.memory.MirrorStore;
import dev.ratelimit.store.Action;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import dev.ratelimit.store.Reading.Source;
import dev.ratelimit.store.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Decides in memory, starting from the usage that this instance last saw in the remote store, and notes what that store
 * must be told. The local decision stands, also if the store turns out to have made another: what was admitted ends up
 * charged once, and what was not ends up not charged.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a late reply.
final class LocalFallback {

    private final MirrorStore memory;
    private final PendingWriteBacks pending;

    /** For the local receipt of a charge that was also sent: the receipt that tells where it has ended up. */
    private final Cache<Reading, CompletableFuture<Reading>> finalReceipts =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    LocalFallback(MirrorStore memory, PendingWriteBacks pending) {
        this.memory = memory;
        this.pending = pending;
    }

    /** Applies operations for which the remote store gave no readings in time. */
    List<Reading> apply(List<Operation> operations, Answer answer) {
        List<Reading> readings = decide(operations);
        Verdict verdict = Verdict.of(operations, readings);
        for (int i = 0; i < operations.size(); i++) {
            Operation operation = operations.get(i);
            Reading reading = readings.get(i);
            Reading receipt = operation.receipt();
            boolean admitted = verdict.charges(operation.action());
            int index = i;
            if (operation.change(Verdict.ADMITTED) == 0) {
                continue;
            }
            if (receipt != null) {
                answer.outcome().thenAccept(outcome -> {
                    if (outcome == Answer.Failed.NOT_RUN) {
                        finalReceipt(receipt).thenAccept(charge -> settle(operation, charge));
                    }
                });
            } else if (admitted && answer == Answer.Failed.NOT_RUN) {
                readings.set(i, owe(operation, reading));
            } else if (admitted) {
                finalReceipts.put(reading, answer.outcome().thenApply(outcome -> {
                    Reading charge = remoteCharge(operations, outcome, index);
                    // A copy, since a value that holds its key is never collected.
                    Reading local = reading.with(reading.fitsAt(), Source.LOCAL);
                    return charge != null
                            ? charge
                            : outcome == Answer.Failed.IN_DOUBT ? doubt(operation, local) : owe(operation, local);
                }));
            } else if (operation.action().charges()) {
                answer.outcome().thenAccept(outcome -> {
                    Reading charge = remoteCharge(operations, outcome, index);
                    if (charge != null) {
                        pending.defer(operation.undo(charge));
                    }
                });
            }
        }
        return readings;
    }

    private List<Reading> decide(List<Operation> operations) {
        Verdict best = operations.stream().anyMatch(LocalFallback::blocks) ? Verdict.REFUSED : Verdict.ADMITTED;
        List<Reading> local = memory.apply(best.restrict(operations).stream()
                        .map(operation -> countsLocally(operation) ? operation : operation.peek())
                        .toList())
                .join();
        List<Reading> readings = new ArrayList<>(local.size());
        for (int i = 0; i < local.size(); i++) {
            Operation operation = operations.get(i);
            Reading reading = local.get(i);
            readings.add(
                    blocks(operation)
                            ? reading.with(reading.time(), Source.NONE)
                            : reading.with(countsLocally(operation) ? reading.fitsAt() : Reading.FITS, Source.LOCAL));
        }
        return readings;
    }

    /** Notes a charge that the remote store has not made, and returns its receipt. */
    private Reading owe(Operation operation, Reading local) {
        return pending.record(operation, local, operation.amount(), 0) ? local : localOnly(local);
    }

    /**
     * Notes a charge that the remote store may have made. Where usage only ever rises, a level below the local one shows
     * that it has not. Elsewhere the charge is let go, so that none counts twice.
     */
    private Reading doubt(Operation operation, Reading local) {
        if (operation.meter().algorithm() == Algorithm.QUOTA
                && !operation.meter().refundable()) {
            pending.record(operation, local, 0, operation.amount());
        }
        return localOnly(local);
    }

    /** A quota's refund is written back as negative usage, since that can be repeated and saved. */
    private void settle(Operation settlement, Reading charge) {
        if (charge.source() == Source.LOCAL_ONLY) {
            return;
        }
        boolean asUsage = charge.source() == Source.LOCAL || settlement.meter().algorithm() == Algorithm.QUOTA;
        if (!asUsage || !pending.record(settlement, charge, -settlement.amount(), 0)) {
            pending.defer(settlement.undo(charge));
        }
    }

    private CompletableFuture<Reading> finalReceipt(Reading receipt) {
        CompletableFuture<Reading> known = finalReceipts.getIfPresent(receipt);
        return known == null ? CompletableFuture.completedFuture(receipt) : known;
    }

    /** The remote store's receipt for one of the operations, if it has charged that. */
    private static @Nullable Reading remoteCharge(List<Operation> operations, Answer outcome, int index) {
        return outcome instanceof Answer.Readings late
                        && Verdict.of(operations, late.readings())
                                .charges(operations.get(index).action())
                ? late.readings().get(index)
                : null;
    }

    private static Reading localOnly(Reading local) {
        return local.with(local.fitsAt(), Source.LOCAL_ONLY);
    }

    private static boolean blocks(Operation operation) {
        return operation.action() == Action.ENFORCE && operation.meter().onOutage() == OnOutage.UNAVAILABLE;
    }

    private static boolean countsLocally(Operation operation) {
        return operation.action() != Action.RESET && operation.meter().onOutage() != OnOutage.ADMIT;
    }
}
