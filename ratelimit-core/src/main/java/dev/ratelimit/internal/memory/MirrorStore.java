package dev.ratelimit.internal.memory;

import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.store.Store;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Follows a remote store's readings, in order to decide in its place when it is away. Thread-safe.
 * It never parks a thread, and never logs.
 */
public final class MirrorStore implements Store {

    private final UsageTable table;

    public MirrorStore(InstantSource clock, long maxBytes) {
        this.table = new UsageTable(clock, maxBytes, () -> {});
    }

    @Override
    public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
        return CompletableFuture.completedFuture(table.apply(operations));
    }

    /** Takes the remote store's readings for these operations as the usage here. */
    public void mirror(List<Operation> operations, List<Reading> readings) {
        table.mirror(operations, readings);
    }

    /** How many usages were forgotten before their end for lack of room. */
    @Override
    public long forgotten() {
        return table.forgotten();
    }
}
