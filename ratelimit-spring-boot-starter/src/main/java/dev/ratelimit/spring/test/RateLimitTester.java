package dev.ratelimit.spring.test;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;

/** Controls the limiter's time and usage in a test with {@link AutoConfigureRateLimits}. Thread-safe. */
public final class RateLimitTester {

    private final AtomicReference<Instant> time =
            new AtomicReference<>(Instant.now().truncatedTo(ChronoUnit.MILLIS));
    private final Map<String, SharedTable> tables = new ConcurrentHashMap<>();
    private volatile Store store = emptyStore();

    RateLimitTester() {}

    /** The limiter's time. It starts at the real time, and stands still. */
    public Instant now() {
        return requireNonNull(time.get());
    }

    /** Moves the limiter's clock forward. */
    public void advance(Duration duration) {
        time.updateAndGet(now -> now.plus(duration));
    }

    /** Sets the limiter's clock. Before setting it back, {@link #reset()}: usage does not go back in time. */
    public void setTime(Instant instant) {
        time.set(instant);
    }

    /** Forgets all usage, overrides and bans, of all callers. Call it before each test. */
    public void reset() {
        store = emptyStore();
        tables.values().forEach(table -> table.read().forEach(row -> table.remove(row.key())));
    }

    /** A store that passes on to the one in use. */
    Store store() {
        return new Store() {
            @Override
            public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
                return store.apply(operations);
            }

            @Override
            public SharedTable table(String name, int maxRows) {
                return tables.computeIfAbsent(name, same -> new SharedTable(name, maxRows, RateLimitTester.this::now));
            }

            @Override
            public long millis() {
                return store.millis();
            }
        };
    }

    private Store emptyStore() {
        return new MemoryStore(this::now, MemoryStore.DEFAULT_MAX_BYTES);
    }
}
