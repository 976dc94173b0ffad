package dev.ratelimit.memory;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.store.Action;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.Meter;
import dev.ratelimit.store.Operation;
import dev.ratelimit.store.Reading;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.Verdict;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Keeps usage in this process, within a bound. Each process counts for itself, and a restart forgets everything.
 * Thread-safe, and starts no thread.
 */
public final class MemoryStore implements Store {

    /** The default bound: 64 MB. */
    public static final long DEFAULT_MAX_BYTES = 64L << 20;

    private static final long MIN_BYTES = 1L << 20;

    private final InstantSource clock;
    private final UsageCache cells;

    /** One lock for each bit of a {@code long}, so that a decision's locks are a mask, taken in order. */
    private final ReentrantLock[] locks = new ReentrantLock[Long.SIZE];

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
        if (maxBytes < MIN_BYTES) {
            throw new IllegalArgumentException("the memory bound must be at least 1 MB, not " + maxBytes + " bytes");
        }
        this.clock = clock;
        this.cells = new UsageCache(clock, maxBytes);
        Arrays.setAll(locks, i -> new ReentrantLock());
    }

    @Override
    public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
        long held = lock(operations);
        try {
            long now = clock.millis();
            int count = operations.size();
            Cell[] found = new Cell[count];
            List<Reading> readings = new ArrayList<>(count);
            for (int i = 0; i < count; i++) {
                Operation operation = operations.get(i);
                Cell cell = cells.find(operation.identity());
                found[i] = cell == null ? new Cell() : cell;
                readings.add(prepare(operation, found[i], now));
            }
            Verdict verdict = Verdict.of(operations, readings);
            for (int i = 0; i < count; i++) {
                Operation operation = operations.get(i);
                Reading reading = commit(operation, found[i].tally(operation.meter()), readings.get(i), verdict);
                readings.set(i, reading);
                if (reading.level() > 0) {
                    cells.keep(operation.identity(), found[i], operation, reading);
                }
            }
            return CompletableFuture.completedFuture(readings);
        } finally {
            unlock(held);
        }
    }

    /** Takes another store's readings as the usage here, in order to stand in for it. Not for applications. */
    public void mirror(List<Operation> operations, List<Reading> readings) {
        long held = lock(operations);
        try {
            for (int i = 0; i < operations.size(); i++) {
                Operation operation = operations.get(i);
                Reading reading = readings.get(i);
                Digest key = operation.identity();
                Cell cell = cells.find(key);
                if (cell != null || reading.level() > 0) {
                    cell = cell == null ? new Cell() : cell;
                    cell.see(operation.meter(), reading, !operation.action().charges());
                    cells.keep(key, cell, operation, reading);
                }
            }
        } finally {
            unlock(held);
        }
    }

    /** Applies a refund or a reset, which depend on nothing else, and reads. */
    private static Reading prepare(Operation operation, Cell cell, long now) {
        Meter meter = operation.meter();
        long amount = operation.amount();
        if (operation.action() == Action.RESET) {
            cell.clear();
        } else if (operation.action() == Action.REFUND) {
            cell.tally(meter).refund(meter, now, amount, requireNonNull(operation.receipt()));
        }
        return cell.tally(meter).read(meter, now, amount);
    }

    private static Reading commit(Operation operation, Tally tally, Reading before, Verdict verdict) {
        if (verdict.charges(operation.action())) {
            return tally.charge(operation.meter(), before.time(), operation.amount());
        }
        if (operation.action().charges() && before.level() > 0) {
            // Slower numbers than those of the last charge need the usage for longer.
            tally.expiry = Math.max(tally.expiry, tally.neededUntil(operation.meter(), before));
        }
        return before;
    }

    private long lock(List<Operation> operations) {
        long mask = 0;
        for (Operation operation : operations) {
            mask |= 1L << (operation.caller().low() & (Long.SIZE - 1));
        }
        for (long left = mask; left != 0; left &= left - 1) {
            locks[Long.numberOfTrailingZeros(left)].lock();
        }
        return mask;
    }

    private void unlock(long mask) {
        for (long left = mask; left != 0; left &= left - 1) {
            locks[Long.numberOfTrailingZeros(left)].unlock();
        }
    }
}
