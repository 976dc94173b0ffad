package dev.ratelimit.internal.outage;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.Warnings;
import dev.ratelimit.internal.memory.MirrorStore;
import java.io.IOException;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Goes around a {@link RemoteStore}, and answers for it when it does not. The guard outlasts that store's connections,
 * so each method is given the ones in use. Thread-safe.
 */
public final class OutageGuard {

    private static final int REST_FACTOR = 10;
    private static final long LONGEST_REST_NANOS = SECONDS.toNanos(2);

    private final InstantSource clock;
    private final MirrorStore memory;
    private final PendingWriteBacks pending;
    private final LocalFallback fallback;
    private final SavedUsage saved;
    private final Warnings warnings = new Warnings(OutageGuard.class);
    private long restsUntil = System.nanoTime();

    /** The clock follows the remote store's. */
    public OutageGuard(InstantSource clock, long maxBytes, SavedUsage saved) {
        this.clock = clock;
        this.memory = new MirrorStore(clock, maxBytes);
        this.pending = new PendingWriteBacks(maxBytes);
        this.fallback = new LocalFallback(memory, pending);
        this.saved = saved;
    }

    /** Tells whether an operation settles a local charge. Such operations must be applied apart from others. */
    public static boolean isLocal(Operation operation) {
        Reading receipt = operation.receipt();
        return receipt != null && receipt.source() != Reading.Source.STORE;
    }

    /** Applies operations that the store can apply in one step. Never blocks. */
    public CompletableFuture<List<Reading>> apply(List<Operation> operations, RemoteStore store, long deadline) {
        if (isLocal(operations.get(0))) {
            return CompletableFuture.completedFuture(fallback.apply(operations, Answer.Failed.NOT_RUN));
        }
        CompletableFuture<Answer> sent = pending.isEmpty()
                ? store.apply(operations, deadline)
                : pending.sendFor(operations, store, deadline).thenCompose(done -> store.apply(operations, deadline));
        return sent.thenApply(answer -> {
            if (answer instanceof Answer.Readings stored) {
                memory.mirror(operations, stored.readings());
                return stored.readings();
            }
            return fallback.apply(operations, answer);
        });
    }

    /** See {@link MirrorStore#forgotten()}. */
    public long forgotten() {
        return memory.forgotten();
    }

    /** Takes over what stopped instances have saved. Blocks. */
    public synchronized void loadSaved() {
        saved.load(pending::adopt);
    }

    /** As {@link #writeBack}, but rests after a long pass, so that a long outage's usage does not keep a core busy. */
    public synchronized void writeBackIfRested(RemoteStore store) {
        long start = System.nanoTime();
        if (start - restsUntil >= 0) {
            writeBack(store);
            long end = System.nanoTime();
            restsUntil = end + Math.min(REST_FACTOR * (end - start), LONGEST_REST_NANOS);
        }
    }

    /** Writes back all that the store can take now. Blocks. */
    public synchronized void writeBack(RemoteStore store) {
        pending.sendAll(store, clock.millis());
        if (pending.isEmpty()) {
            saved.deleteLoaded();
        }
        if (pending.overflowed()) {
            warnings.onceAMinute("Some usage of this outage will not be written back: the room for it is full."
                    + " Raise the store's memory bound (ratelimit.max-memory)");
        }
    }

    /**
     * Moves what has not been written back to a file. Blocks.
     *
     * @return what became of it, for the log; empty if there was nothing
     */
    public synchronized Optional<String> save() {
        List<WriteBack> left = pending.drain();
        if (left.isEmpty()) {
            return Optional.empty();
        }
        String usage = "The rate limiter stops with usage that its store has not counted, of "
                + left.stream().map(WriteBack::identity).distinct().count() + " limits. ";
        try {
            String files = saved.save(left).toString();
            saved.deleteLoaded();
            return Optional.of(usage + "It is saved in " + files + ", and the next instance here writes it back");
        } catch (IOException e) {
            left.forEach(pending::adopt);
            return Optional.of(usage + "It could not be saved, and is lost when this process ends: " + e);
        }
    }
}
