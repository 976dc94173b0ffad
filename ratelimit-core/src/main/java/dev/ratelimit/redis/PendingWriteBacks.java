package dev.ratelimit.redis;

import dev.ratelimit.store.Action;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The quota usage that this node admitted while Redis was away, until Redis has confirmed it. Bounded. */
final class PendingWriteBacks {

    private static final Logger LOG = System.getLogger(RedisStore.class.getName());

    /** The ledger may take half as much heap as the stand-in. */
    private static final int BOUND_BYTES_PER_DEBT = 2 * 200;

    private static final int CHUNK = 128;

    /** A write-back that is being repeated holds back the usage that came after it. */
    private static final int PASSES = 2;

    /**
     * What is owed to one caller's quota.
     *
     * @param unsent usage that has no write-back yet
     * @param sent the usage of {@code writeBack}, which is repeated unchanged until Redis answers
     * @param busy whether a thread is sending it now
     */
    private record Debt(
            Meter meter,
            Digest caller,
            long periodEnd,
            long unsent,
            long sent,
            @Nullable WriteBack writeBack,
            boolean busy) {

        Debt with(long unsent, long sent, @Nullable WriteBack writeBack, boolean busy) {
            return new Debt(meter, caller, periodEnd, unsent, sent, writeBack, busy);
        }
    }

    private final Map<Digest, Debt> debts = new ConcurrentHashMap<>();
    private final Dispatcher dispatcher;
    private final StoreClock clock;
    private final long maxDebts;
    private final int node = new SecureRandom().nextInt();
    private final AtomicLong numbers = new AtomicLong();
    private final AtomicBoolean full = new AtomicBoolean();

    PendingWriteBacks(Dispatcher dispatcher, StoreClock clock, long maxBytes) {
        this.dispatcher = dispatcher;
        this.clock = clock;
        this.maxDebts = maxBytes / BOUND_BYTES_PER_DEBT;
    }

    /**
     * Notes usage, or a refund as a negative amount.
     *
     * @param established whether the caller had usage before. Half of the room is kept for those, so that made-up
     *     callers cannot crowd them out
     * @return false if there is no room
     */
    boolean record(Operation operation, long amount, long periodEnd, boolean established) {
        Debt recorded = debts.compute(operation.identity(), (key, debt) -> {
            if (debt != null && debt.periodEnd() >= periodEnd) {
                return debt.periodEnd() > periodEnd
                        ? debt
                        : debt.with(debt.unsent() + amount, debt.sent(), debt.writeBack(), debt.busy());
            }
            if (debt == null && debts.size() >= (established ? maxDebts : maxDebts / 2)) {
                if (!full.getAndSet(true)) {
                    LOG.log(
                            Level.WARNING,
                            "The quota usage of further new callers will not be written back: the outage ledger is full");
                }
                return null;
            }
            return new Debt(operation.meter(), operation.caller(), periodEnd, amount, 0, null, false);
        });
        return recorded != null;
    }

    /** Writes back what these operations' quotas are owed, so that they are decided on the whole count. */
    void settle(List<Operation> operations, long deadline) {
        for (int pass = 0; pass < PASSES && !debts.isEmpty(); pass++) {
            send(operations.stream().map(Operation::identity).toList(), deadline);
        }
    }

    /** Writes back everything whose server is there. Blocks. */
    synchronized void settleAll() {
        long now = clock.millis();
        debts.values().removeIf(debt -> debt.periodEnd() <= now);
        List<Digest> chunk = new ArrayList<>();
        debts.forEach((key, debt) -> {
            if (dispatcher.reaches(debt.caller())) {
                chunk.add(key);
            }
            if (chunk.size() == CHUNK) {
                send(chunk, dispatcher.deadline());
                chunk.clear();
            }
        });
        send(chunk, dispatcher.deadline());
        if (debts.isEmpty()) {
            full.set(false);
        }
    }

    void close() {
        for (int pass = 0; pass < PASSES; pass++) {
            settleAll();
        }
        if (!debts.isEmpty()) {
            LOG.log(
                    Level.WARNING,
                    "Stopping while Redis is away: the outage's usage of " + debts.size()
                            + " quotas is not written back");
        }
    }

    private void send(List<Digest> keys, long deadline) {
        Map<Digest, Request> requests = new LinkedHashMap<>();
        for (Digest key : keys) {
            Debt debt = take(key);
            if (debt != null) {
                Operation addition = new Operation(Action.PEEK, debt.meter(), debt.caller(), debt.sent());
                requests.put(key, dispatcher.start(List.of(addition), debt.writeBack(), deadline));
            }
        }
        requests.forEach((key, request) -> {
            boolean confirmed = dispatcher.finish(request) instanceof Answer.Readings;
            debts.computeIfPresent(key, (same, debt) -> {
                if (!Objects.equals(debt.writeBack(), request.writeBack)) {
                    return debt;
                }
                if (!confirmed) {
                    return debt.with(debt.unsent(), debt.sent(), debt.writeBack(), false);
                }
                return debt.unsent() == 0 ? null : debt.with(debt.unsent(), 0, null, false);
            });
        });
    }

    /** Marks a debt as being sent, if its server is there and no other thread has done so. */
    private @Nullable Debt take(Digest key) {
        Debt debt = debts.get(key);
        if (debt == null || debt.busy() || !dispatcher.reaches(debt.caller())) {
            return null;
        }
        Debt taken = debt.writeBack() != null
                ? debt.with(debt.unsent(), debt.sent(), debt.writeBack(), true)
                : debt.with(0, debt.unsent(), new WriteBack(debt.periodEnd(), node, numbers.incrementAndGet()), true);
        return debts.replace(key, debt, taken) ? taken : null;
    }
}
