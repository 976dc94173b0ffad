package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Faults in turn, for {@code -Dsoak.minutes}. Its name keeps it out of the ordinary test run; scripts/soak runs it. */
class Soak {

    @Test
    void theHeapStaysFlatAndTheTotalsAreRight() throws Exception {
        long end = System.nanoTime() + TimeUnit.MINUTES.toNanos(Long.getLong("soak.minutes", 10));
        Policy passing = Policy.of("passing", Limit.builder("l", "5/s").burst(5).build());
        List<Long> heaps = new ArrayList<>();
        Duration slowestReturn = Duration.ZERO;
        try (RedisProcess redis = RedisProcess.start("appendonly yes", "auto-aof-rewrite-min-size 4mb");
                FaultyProxy proxy = new FaultyProxy(redis);
                Load load = new Load(() -> RedisStore.builder(proxy.uri()).maxMemory(4 << 20))) {
            long threads = Heap.storeThreads();
            for (int round = 0; System.nanoTime() < end; round++) {
                Fault fault = List.of(Fault.values()).get(round % Fault.values().length);
                fault.begin(redis, proxy, load);
                // Now and then for longer than any client's back-off.
                Thread.sleep(round % 29 == 14 ? 40_000 : 2_000);
                fault.end(redis, proxy);
                // Redis has returned once it has loaded its file.
                await().ignoreExceptions()
                        .pollInterval(Duration.ofMillis(10))
                        .atMost(Duration.ofSeconds(60))
                        .until(() -> redis.admin().dbsize() >= 0);
                long endedAt = System.nanoTime();
                load.awaitRecovery();
                slowestReturn = Collections.max(List.of(slowestReturn, Duration.ofNanos(System.nanoTime() - endedAt)));
                for (RedisStore store : load.stores) {
                    RateLimiter limiter = new RateLimiter(store);
                    Race.run(
                            16,
                            2_000,
                            i -> limiter.tryAcquire(
                                    passing, Caller.of("k", UUID.randomUUID().toString())));
                }
                heaps.add(Heap.inUse());
            }

            long early = Collections.max(heaps.subList(heaps.size() / 4, heaps.size() / 2));
            long late = Collections.max(heaps.subList(heaps.size() * 3 / 4, heaps.size()));
            System.out.printf(
                    "%d faults; heap %.1f MB in the second quarter and %.1f MB in the last; slowest return %d ms%n",
                    heaps.size(), early / 1e6, late / 1e6, slowestReturn.toMillis());
            assertThat(late - early).isLessThan(2 << 20);
            assertThat(Heap.storeThreads()).isLessThanOrEqualTo(threads);
            assertThat(slowestReturn).isLessThan(Duration.ofSeconds(2));
            load.finish(0);
        }
    }
}
