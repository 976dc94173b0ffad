package dev.ratelimit.spring.internal.actuate;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.ratelimit.Decision;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.Naming;
import dev.ratelimit.internal.Operation;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreStatus;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The meters under {@code ratelimit.}. It does nothing until it is bound to a registry. No tag names a caller. */
public final class RateLimitMetrics implements Instrumentation, MeterBinder {

    private enum Result {
        ADMITTED,
        REFUSED,
        SHADOW_REFUSED,
        UNAVAILABLE
    }

    /** The counters are by policy, then by limit, then by result. */
    private record Bound(
            MeterRegistry registry, Timer latency, Map<String, Map<String, Map<Result, Counter>>> counters) {}

    private final Store store;
    private volatile @Nullable Bound bound;

    public RateLimitMetrics(Store store) {
        this.store = store;
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        Gauge.builder("ratelimit.store.outage", store, it -> it.status().serving() ? 0 : 1)
                .description("1 while a server of the store is away or rejects the limiter")
                .register(registry);
        FunctionCounter.builder("ratelimit.store.local.decisions", store, Store::localDecisions)
                .description("Decisions that were made without Redis, as it was away or too slow")
                .register(registry);
        FunctionCounter.builder("ratelimit.memory.forgotten", store, Store::forgotten)
                .description("Callers' usages that were dropped from memory for lack of room")
                .register(registry);
        Timer latency = Timer.builder("ratelimit.store.latency")
                .description("The time that the store takes to answer")
                .register(registry);
        bound = new Bound(registry, latency, new ConcurrentHashMap<>());
    }

    @Override
    public Store timed(Store untimed) {
        return new Store() {
            @Override
            public CompletableFuture<List<Reading>> apply(List<Operation> operations) {
                Bound meters = bound;
                if (meters == null) {
                    return untimed.apply(operations);
                }
                long start = System.nanoTime();
                return untimed.apply(operations)
                        .whenComplete(
                                (readings, failure) -> meters.latency().record(System.nanoTime() - start, NANOSECONDS));
            }

            @Override
            public SharedTable table(String name, int maxRows) {
                return untimed.table(name, maxRows);
            }

            @Override
            public Naming naming() {
                return untimed.naming();
            }

            @Override
            public long millis() {
                return untimed.millis();
            }

            @Override
            public StoreStatus status() {
                return untimed.status();
            }
        };
    }

    @Override
    public void record(Decision decision) {
        Bound meters = bound;
        if (meters != null) {
            for (Usage usage : decision.usages()) {
                Result result = result(decision, usage);
                if (result != null) {
                    requireNonNull(counters(
                                            meters,
                                            usage.policy().name(),
                                            usage.limit().name())
                                    .get(result))
                            .increment();
                }
            }
        }
    }

    /** A limit that had room for a request which another refused has nothing to report. */
    private static @Nullable Result result(Decision decision, Usage usage) {
        return switch (decision.outcome()) {
            case ADMITTED -> usage.exceeded() ? Result.SHADOW_REFUSED : usage.charged() ? Result.ADMITTED : null;
            case REFUSED -> usage.refused() ? Result.REFUSED : null;
            case UNAVAILABLE -> decision.refusedBy().orElseThrow().equals(usage) ? Result.UNAVAILABLE : null;
        };
    }

    /** All results appear at once, as a series that begins with its first event shows no increase. */
    private static Map<Result, Counter> counters(Bound meters, String policy, String limit) {
        return meters.counters()
                .computeIfAbsent(policy, name -> new ConcurrentHashMap<>())
                .computeIfAbsent(limit, name -> {
                    Map<Result, Counter> counters = new EnumMap<>(Result.class);
                    for (Result result : Result.values()) {
                        counters.put(
                                result,
                                Counter.builder("ratelimit.decisions")
                                        .description(
                                                "Decisions, counted for each limit that was charged or had no room")
                                        .tags(
                                                "policy",
                                                policy,
                                                "limit",
                                                limit,
                                                "outcome",
                                                result.name().toLowerCase(Locale.ROOT))
                                        .register(meters.registry()));
                    }
                    return counters;
                });
    }
}
