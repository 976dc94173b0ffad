package dev.ratelimit.memory;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.internal.Reading;
import dev.ratelimit.internal.memory.MirrorStore;
import dev.ratelimit.store.Store;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Has 200,000 callers spend half of 100 an hour, in a JVM of its own with default settings. Half of them come before a
 * flood of a million others, and half after it.
 */
final class HalfSpentCallers {

    private static final int CALLERS = 200_000;

    private HalfSpentCallers() {}

    /** The arguments are an algorithm, the requests in which a caller spends its half, and "memory" or "mirror". */
    public static void main(String[] arguments) {
        FakeClock clock = new FakeClock();
        Policy policy = Policy.of(
                "p",
                Limit.builder("l", "100/h")
                        .algorithm(Algorithm.valueOf(arguments[0]))
                        .build());
        int requests = Integer.parseInt(arguments[1]);
        MirrorStore mirror = new MirrorStore(clock, MemoryStore.DEFAULT_MAX_BYTES);
        Store store = arguments[2].equals("mirror") ? mirror : new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES);
        // In place of Redis, which would answer each caller's one request as a store with no other callers does.
        Store remote = new MemoryStore(clock, 1 << 20);
        RateLimiter limiter = new RateLimiter(
                !store.equals(mirror)
                        ? store
                        : operations -> {
                            CompletableFuture<List<Reading>> readings = remote.apply(operations);
                            mirror.mirror(operations, readings.join());
                            return readings;
                        });

        for (int from : new int[] {0, CALLERS / 2}) {
            for (int request = 0; request < requests; request++) {
                clock.advance(1);
                IntStream.range(from, from + CALLERS / 2)
                        .forEach(i -> limiter.tryAcquire(policy, Caller.of("k", "spent" + i), 50 / requests));
            }
            IntStream.range(0, from == 0 ? 1_000_000 : 200_000)
                    .forEach(i -> limiter.tryAcquire(policy, Caller.of("k", from + "made-up" + i)));
        }

        long heap = Heap.inUse() >> 20;
        RateLimiter local = new RateLimiter(store);
        System.out.printf(
                "remembered %d, some forgotten %b, heap in use: %d MB%n",
                IntStream.range(0, CALLERS)
                        .filter(i -> !local.tryAcquire(policy, Caller.of("k", "spent" + i), 51)
                                .admitted())
                        .count(),
                store.forgotten() > 0,
                heap);
    }
}
