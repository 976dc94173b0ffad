package dev.ratelimit.memory;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.redis.TestRedisStores;
import dev.ratelimit.store.Store;
import io.lettuce.core.RedisURI;
import java.util.List;
import java.util.stream.IntStream;

/** Floods a store with default settings, in a JVM of its own. In an outage, nothing listens on the store's port. */
final class MillionCallers {

    private MillionCallers() {}

    public static void main(String[] arguments) {
        FakeClock clock = new FakeClock();
        Limit monthly = Limit.of("monthly", "2000/month");
        Policy policy = Policy.of(
                "p",
                Limit.of("minute", "10/min"),
                Limit.builder("bucket", "1/s").burst(60).build(),
                monthly);
        try (Store store = arguments[0].equals("memory")
                ? new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES)
                : TestRedisStores.onClock(
                                RedisStore.builder(RedisURI.create("127.0.0.1", RedisProcess.freePort())), clock)
                        .connect()) {
            RateLimiter limiter = new RateLimiter(store);
            Caller spent = Caller.of("k", "spent");
            Caller paying = Caller.of("k", "paying");
            limiter.tryAcquire(policy, spent, 10);
            limiter.tryAcquire(policy, paying, 7);

            long admitted = IntStream.range(0, 1_000_000)
                    .filter(i -> limiter.tryAcquire(policy, Caller.of("k", "made-up-" + i))
                            .admitted())
                    .count();

            System.out.printf(
                    "admitted %d, spent refused %b, quota has left %d, newcomer admitted %d%n",
                    admitted,
                    !limiter.tryAcquire(policy, spent).admitted(),
                    IntStream.range(0, 2000)
                            .filter(i -> limiter.tryAcquire(List.of(Claim.of(policy, monthly, paying, 1)))
                                    .admitted())
                            .count(),
                    IntStream.range(0, 20)
                            .filter(i -> limiter.tryAcquire(policy, Caller.of("k", "new"))
                                    .admitted())
                            .count());
            System.out.println("heap in use: " + (Heap.inUse() >> 20) + " MB");
        }
    }
}
