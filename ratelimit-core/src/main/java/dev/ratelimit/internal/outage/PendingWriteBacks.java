package dev.ratelimit.internal.outage;

import dev.ratelimit.Algorithm;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** What this instance did while the remote store was away, until the store has confirmed it. Bounded. Thread-safe. */
final class PendingWriteBacks {

    /** These may take half as much heap as the fallback. */
    private static final int BOUND_BYTES_PER_ENTRY = 2 * 320;

    private static final int CHUNK = 128;
    private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    /** What one attempt sends. */
    private record Sending(CompletableFuture<Void> end, List<WriteBack> writeBacks) {}

    private final Map<Digest, Backlog> backlogs = new ConcurrentHashMap<>();
    private final AtomicLong entries = new AtomicLong();
    private final AtomicLong ids = new AtomicLong(new SecureRandom().nextLong());
    private final AtomicBoolean overflowed = new AtomicBoolean();
    private final long maxEntries;

    PendingWriteBacks(long maxBytes) {
        this.maxEntries = maxBytes / BOUND_BYTES_PER_ENTRY;
    }

    boolean isEmpty() {
        return backlogs.isEmpty();
    }

    /** Tells whether anything found no room since this was last asked. */
    boolean overflowed() {
        return overflowed.getAndSet(false);
    }

    /**
     * Notes usage, as of a reading. Half of the room is kept for quotas that had usage before, so that made-up callers
     * cannot crowd them out, and a further quarter for other quotas.
     *
     * @param amount negative for a refund
     * @param foreseen see {@link WriteBack#plus}
     * @return false if {@link Backlog#add} turns it down
     */
    boolean record(Operation operation, Reading reading, long amount, long doubtful, boolean foreseen) {
        boolean established = amount < 0 || reading.level() > amount + doubtful;
        long room = operation.meter().algorithm() != Algorithm.QUOTA
                ? maxEntries / 4
                : established ? maxEntries : maxEntries / 2;
        WriteBack usage = WriteBack.of(ids.incrementAndGet(), operation, reading, amount, doubtful);
        return change(
                usage.identity(),
                usage.caller(),
                backlog -> backlog.add(usage, reading.time(), foreseen, () -> hasRoom(room)));
    }

    /** Keeps a settlement, to send it as it is. */
    void defer(Operation settlement) {
        if (hasRoom(maxEntries / 2)) {
            update(settlement.identity(), settlement.caller(), backlog -> backlog.addSettlement(settlement));
        }
    }

    /** Takes over a write-back that an instance saved. */
    void adopt(WriteBack saved) {
        update(saved.identity(), saved.caller(), backlog -> backlog.addSealed(saved));
    }

    /** Gives up all write-backs. Settlements stay. */
    List<WriteBack> drain() {
        List<WriteBack> all = new ArrayList<>();
        backlogs.forEach((key, seen) -> update(key, seen.caller, backlog -> {
            backlog.seal();
            all.addAll(backlog.sealed);
            backlog.sealed = List.of();
        }));
        return all;
    }

    /** Sends what these operations' limits are owed, so that they are decided on the whole count. */
    CompletableFuture<Void> sendFor(List<Operation> operations, RemoteStore store, long deadline) {
        return all(operations.stream().map(operation -> send(operation.identity(), store, deadline, false)));
    }

    /** Sends everything whose server is there, and forgets usage that has ended. Blocks, until it is interrupted. */
    void sendAll(RemoteStore store, long now) {
        List<CompletableFuture<Void>> chunk = new ArrayList<>();
        for (Map.Entry<Digest, Backlog> entry : backlogs.entrySet()) {
            update(entry.getKey(), entry.getValue().caller, backlog -> backlog.forgetEnded(now));
            chunk.add(send(entry.getKey(), store, store.deadline(), false));
            if (chunk.size() == CHUNK) {
                all(chunk.stream()).join();
                chunk.clear();
                if (Thread.currentThread().isInterrupted()) {
                    return;
                }
            }
        }
        all(chunk.stream()).join();
    }

    /** If an attempt is under way, more may have come since it began. So a second one follows it. */
    private CompletableFuture<Void> send(Digest key, RemoteStore store, long deadline, boolean second) {
        Backlog seen = backlogs.get(key);
        if (seen == null || !store.reaches(seen.caller)) {
            return DONE;
        }
        CompletableFuture<Void> mine = new CompletableFuture<>();
        Sending attempt = change(key, seen.caller, backlog -> {
            if (backlog.sending == null) {
                backlog.sending = mine;
                backlog.seal();
            }
            return new Sending(backlog.sending, backlog.sealed);
        });
        if (attempt.end() != mine) {
            return second ? attempt.end() : attempt.end().thenCompose(ended -> send(key, store, deadline, true));
        }
        return all(attempt.writeBacks().stream().map(usage -> writeBack(usage, store, deadline)))
                .thenCompose(written -> all(takeSettlements(key, seen.caller).stream()
                        .map(settlement -> settle(settlement, store, deadline))))
                .whenComplete((done, bug) -> {
                    update(key, seen.caller, backlog -> backlog.sending = null);
                    mine.complete(null);
                });
    }

    private CompletableFuture<Void> writeBack(WriteBack usage, RemoteStore store, long deadline) {
        return store.writeBack(usage, deadline).thenAccept(answer -> {
            if (answer instanceof Answer.Readings) {
                update(usage.identity(), usage.caller(), backlog -> backlog.confirmed(usage));
            }
        });
    }

    /** A refund must not overtake the usage that it gives back. */
    private List<Operation> takeSettlements(Digest key, Digest caller) {
        return change(key, caller, backlog -> {
            List<Operation> due = backlog.sealed.isEmpty() ? backlog.settlements : List.of();
            backlog.settlements = due.isEmpty() ? backlog.settlements : List.of();
            return due;
        });
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a late reply.
    private CompletableFuture<Void> settle(Operation settlement, RemoteStore store, long deadline) {
        return store.apply(List.of(settlement), deadline)
                .thenAccept(answer -> answer.outcome().thenAccept(outcome -> {
                    boolean repeatable = settlement.holder() != 0;
                    if (outcome == Answer.Failed.NOT_RUN || (outcome == Answer.Failed.IN_DOUBT && repeatable)) {
                        defer(settlement);
                    }
                }));
    }

    private boolean hasRoom(long room) {
        boolean hasRoom = entries.get() < room;
        if (!hasRoom) {
            overflowed.set(true);
        }
        return hasRoom;
    }

    private void update(Digest key, Digest caller, Consumer<Backlog> update) {
        change(key, caller, backlog -> {
            update.accept(backlog);
            return true;
        });
    }

    /** Every access to a backlog goes through here, under its lock in the map. */
    private <T> T change(Digest key, Digest caller, Function<Backlog, T> change) {
        List<T> result = new ArrayList<>(1);
        backlogs.compute(key, (same, known) -> {
            Backlog backlog = known == null ? new Backlog(caller) : known;
            int before = backlog.size();
            result.add(change.apply(backlog));
            entries.addAndGet(backlog.size() - before);
            return backlog.size() == 0 && backlog.sending == null ? null : backlog;
        });
        return result.get(0);
    }

    private static CompletableFuture<Void> all(Stream<CompletableFuture<Void>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }
}
