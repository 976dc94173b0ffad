package dev.ratelimit.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.EachRate;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Race;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A lone charge takes no lock of its shard, so it races with all that does. */
class MemoryRaceTest {

    private static final Caller ACME = Caller.of("account", "acme");

    private final FakeClock clock = new FakeClock();

    @EachRate
    void loneChargesAndLargerDecisionsShareOneExactCountWhileAFloodIsSwept(Algorithm algorithm) {
        MemoryStore store = new MemoryStore(clock, 1 << 20);
        RateLimiter limiter = new RateLimiter(store);
        Limit limit = Limit.builder("l", "200000/h").algorithm(algorithm).build();
        Policy policy = Policy.of("p", limit);
        limiter.tryAcquire(policy, ACME, 100_000);

        List<Long> admitted = Race.run(
                4,
                4,
                thread -> IntStream.range(0, 40_000)
                        .filter(i -> {
                            Claim own = Claim.of(policy, limit, ACME, 1);
                            Claim stranger = Claim.of(policy, limit, Caller.of("ip", thread + "." + i), 1);
                            return limiter.tryAcquire(thread % 2 == 0 ? List.of(own, stranger) : List.of(own))
                                    .admitted();
                        })
                        .count());

        assertThat(admitted.stream().mapToLong(Long::longValue).sum()).isEqualTo(100_000);
        assertThat(store.forgotten()).isPositive();
    }

    @Test
    void aChargeThatFoundAnEntryWhichIsThenDroppedIsNotLost() {
        RateLimiter limiter = new RateLimiter(new MemoryStore(clock, 1 << 20));
        Policy policy = Policy.of("p", Limit.of("l", "3/s"));

        for (int round = 0; round < 300; round++) {
            clock.advance(61_000);
            List<Long> admitted = Race.run(
                    3,
                    3,
                    thread -> IntStream.range(0, 200)
                            .filter(i -> limiter.tryAcquire(policy, Caller.of("ip", "" + i % 50))
                                    .admitted())
                            .count());

            assertThat(admitted.stream().mapToLong(Long::longValue).sum()).isEqualTo(150);
        }
    }

    @EachRate
    void aThreadThatStallsAfterReadingTheClockFreesNothing(Algorithm algorithm) {
        AtomicReference<Runnable> stall = new AtomicReference<>(() -> {});
        InstantSource stalling = () -> {
            Instant now = clock.instant();
            stall.getAndSet(() -> {}).run();
            return now;
        };
        RateLimiter limiter = new RateLimiter(new MemoryStore(stalling, 1 << 20));
        Policy policy =
                Policy.of("p", Limit.builder("l", "3600/h").algorithm(algorithm).build());
        limiter.tryAcquire(policy, ACME);
        stall.set(() -> {
            clock.advance(30_000);
            limiter.tryAcquire(policy, ACME, 100);
        });

        Instant decidedAt = limiter.tryAcquire(policy, ACME).usage("l").decidedAt();

        assertThat(decidedAt).isEqualTo(clock.instant());
        assertThat(limiter.usage(policy, ACME).usage("l").used()).hasValue(algorithm.isBucket() ? 101 : 102);
    }
}
