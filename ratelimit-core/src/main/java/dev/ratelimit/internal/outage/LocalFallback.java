package dev.ratelimit.internal.outage;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Algorithm;
import dev.ratelimit.OnOutage;
import dev.ratelimit.internal.Action;
import dev.ratelimit.internal.Meter;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Reading.Source;
import dev.ratelimit.internal.Verdict;
import dev.ratelimit.internal.memory.MirrorStore;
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

    private static final int MAX_SLOTS_IN_DOUBT = 10_000;

    private final MirrorStore memory;
    private final PendingWriteBacks pending;

    /** For the local receipt of a charge that was also sent: the receipt that tells where it has ended up. */
    private final Cache<Reading, CompletableFuture<Reading>> finalReceipts =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    /** By holder: the outcome of a slot's taking or renewal that got no reply in time. */
    private final Cache<Long, CompletableFuture<Answer>> slotsInDoubt = Caffeine.newBuilder()
            .maximumSize(MAX_SLOTS_IN_DOUBT)
            .executor(Runnable::run)
            .build();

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
            int index = i;
            CompletableFuture<Answer> outcome =
                    canActInDoubt(operation, verdict) ? answer.outcomeAtReturn() : answer.outcome();
            if (operation.action().charges() && !verdict.charges(operation.action())) {
                outcome.thenAccept(last -> undo(operation, remoteCharge(operations, last, index), last));
            } else if (operation.holder() != 0) {
                followSlot(operation, answer);
            } else if (operation.action() == Action.REFUND) {
                outcome.thenAccept(last -> refund(operation, last));
            } else if (operation.change(verdict) > 0 || operation.action() == Action.FORCE) {
                Reading reading = readings.get(i);
                if (answer == Answer.Failed.NOT_RUN) {
                    readings.set(i, owe(operation, reading, false));
                } else {
                    // A copy, since a value that holds its key is never collected.
                    Reading local = reading.with(reading.fitsAt(), Source.LOCAL);
                    finalReceipts.put(
                            reading,
                            outcome.thenApply(
                                    last -> reconcile(operation, local, remoteCharge(operations, last, index), last)));
                }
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

    /** For a charge that was not made here. A slot is released even in doubt, since that can do no harm. */
    private void undo(Operation operation, @Nullable Reading remote, Answer outcome) {
        if (operation.holder() != 0 && (remote != null || outcome == Answer.Failed.IN_DOUBT)) {
            pending.defer(operation.with(Action.REFUND, null));
        } else if (remote != null && operation.change(Verdict.ADMITTED) > 0) {
            pending.defer(operation.undo(remote));
        }
    }

    /** The limiter repeats the release of a slot that it knows the store to have. This covers those that it may have. */
    private void followSlot(Operation operation, Answer answer) {
        if (operation.action() == Action.REFUND) {
            CompletableFuture<Answer> sent = slotsInDoubt.asMap().remove(operation.holder());
            if (sent != null) {
                sent.thenRun(() -> pending.defer(operation));
            }
        } else if (answer != Answer.Failed.NOT_RUN
                && (operation.action().charges() || operation.action() == Action.FORCE)) {
            slotsInDoubt.put(operation.holder(), answer.outcomeAtReturn());
        }
    }

    /**
     * Notes a charge that the remote store has not made, and returns its receipt.
     *
     * @param late whether later charges may have been noted before it
     */
    private Reading owe(Operation operation, Reading local, boolean late) {
        return pending.record(operation, local, operation.amount(), 0, late && countsLocally(operation))
                ? local
                : localOnly(local);
    }

    /**
     * For a charge that was made here and also sent. If the outcome is in doubt, and usage only ever rises, a level below
     * the local one will show that the store lacks it. Otherwise such a charge is let go, so that none counts twice.
     *
     * @return its receipt
     */
    private Reading reconcile(Operation operation, Reading local, @Nullable Reading remote, Answer outcome) {
        Meter meter = operation.meter();
        if (remote != null) {
            return remote;
        }
        if (outcome != Answer.Failed.IN_DOUBT || meter.isPause()) {
            return owe(operation, local, true);
        }
        if (onlyRises(meter)) {
            pending.record(operation, local, 0, operation.amount(), false);
        }
        return localOnly(local);
    }

    /** A quota's refund is written back as negative usage, since that can be repeated and saved. */
    private void refund(Operation refund, Answer outcome) {
        if (outcome != Answer.Failed.NOT_RUN) {
            return;
        }
        CompletableFuture<Reading> receipt = finalReceipt(requireNonNull(refund.receipt()));
        boolean foreseen = !receipt.isDone() && countsLocally(refund);
        receipt.thenAccept(charge -> {
            boolean asUsage = charge.source() == Source.LOCAL || refund.meter().algorithm() == Algorithm.QUOTA;
            if (charge.source() != Source.LOCAL_ONLY
                    && !(asUsage && pending.record(refund, charge, -refund.amount(), 0, foreseen))) {
                pending.defer(refund.undo(charge));
            }
        });
    }

    private CompletableFuture<Reading> finalReceipt(Reading receipt) {
        CompletableFuture<Reading> known = finalReceipts.getIfPresent(receipt);
        return known == null ? CompletableFuture.completedFuture(receipt) : known;
    }

    /** The remote store's receipt for one of the operations, if it has charged that. */
    private static @Nullable Reading remoteCharge(List<Operation> operations, Answer outcome, int index) {
        Action action = operations.get(index).action();
        return outcome instanceof Answer.Readings late
                        && (action == Action.FORCE
                                || Verdict.of(operations, late.readings()).charges(action))
                ? late.readings().get(index)
                : null;
    }

    /** Such operations need not wait for a reply that may never come. */
    private static boolean canActInDoubt(Operation operation, Verdict verdict) {
        return operation.holder() != 0 || (onlyRises(operation.meter()) && operation.change(verdict) > 0);
    }

    private static boolean onlyRises(Meter meter) {
        return meter.algorithm() == Algorithm.QUOTA && !meter.refundable();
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
