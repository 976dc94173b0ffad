package dev.ratelimit.memory;

import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.internal.memory.UsageTable;
import dev.ratelimit.store.Store;
import java.lang.System.Logger.Level;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ForkJoinPool;

/**
 * Keeps usage in this process, within a bound. Each process counts for itself, and a restart forgets everything.
 * Thread-safe. It never parks a thread.
 */
public final class MemoryStore implements Store {

    /** The default bound: a quarter of the heap, and at most 1 GB. */
    public static final long DEFAULT_MAX_BYTES = Math.min(Runtime.getRuntime().maxMemory() / 4, 1L << 30);

    private final InstantSource clock;
    private final UsageTable usage;
    private final Map<String, SharedTable> tables = new ConcurrentHashMap<>();

    /** A store on the system clock, with the default bound. */
    public MemoryStore() {
        this(InstantSource.system(), DEFAULT_MAX_BYTES);
    }

    /**
     * A store on a clock.
     *
     * @param maxBytes roughly the most heap that usage may take; at least 1 MB
     */
    public MemoryStore(InstantSource clock, long maxBytes) {
        this.clock = clock;
        this.usage = new UsageTable(clock, maxBytes, MemoryStore::warnOfForgetting);
    }

    /** @hidden */
    @Override
    public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
        return CompletableFuture.completedFuture(usage.apply(inProcess(operations)));
    }

    /** @hidden */
    @Override
    public Reading applyAndWait(Operation operation) {
        return usage.apply(operation.inProcess());
    }

    /** @hidden */
    @Override
    public SharedTable table(String name, int maxRows) {
        return tables.computeIfAbsent(name, same -> new SharedTable(name, maxRows, clock));
    }

    /** @hidden */
    @Override
    public Naming naming() {
        return Naming.IN_PROCESS;
    }

    @Override
    public long millis() {
        return clock.millis();
    }

    /** How many usages, each one caller's of one limit, were forgotten before their end for lack of room. */
    @Override
    public long forgotten() {
        return usage.forgotten();
    }

    /** Operations that come through another store count with those that come directly. */
    private static List<Operation> inProcess(List<Operation> operations) {
        for (int i = 0; i < operations.size(); i++) {
            if (operations.get(i).caller().twin() != null) {
                List<Operation> renamed = new ArrayList<>(operations);
                renamed.replaceAll(Operation::inProcess);
                return renamed;
            }
        }
        return operations;
    }

    /** On another thread, since this may be an event loop, and holds monitors. */
    private static void warnOfForgetting() {
        ForkJoinPool.commonPool()
                .execute(() -> System.getLogger(MemoryStore.class.getName())
                        .log(
                                Level.WARNING,
                                "More callers are counted than fit in memory, so this instance forgets the least spent. Raise"
                                        + " the store's memory bound (ratelimit.max-memory)"));
    }
}
