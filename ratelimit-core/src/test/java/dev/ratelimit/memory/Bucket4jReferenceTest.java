package dev.ratelimit.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.ConsumptionProbe;
import io.github.bucket4j.TimeMeter;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Holds our buckets to Bucket4j's on random histories, debt included. The script is held to ours in turn. */
class Bucket4jReferenceTest {

    private final FakeClock clock = new FakeClock();
    private final RateLimiter limiter = new RateLimiter(new MemoryStore(clock, 1 << 20));
    private final Caller ann = Caller.of("k", "ann");

    @Test
    void outcomesRemaindersAndWaitsAreTheSame() {
        int refusedInDebt = 0;
        for (int seed = 0; seed < 200; seed++) {
            Random random = new Random(seed);
            long count = 1L + random.nextInt(seed % 2 == 0 ? 20 : 5_000);
            long period = 1L + random.nextInt(100_000);
            long burst = 1L + random.nextInt(50);
            Policy policy = Policy.of(
                    "p" + seed,
                    Limit.builder("l", count + "/" + period + "ms")
                            .burst(burst)
                            .unit("tokens")
                            .build());
            Bucket reference = reference(count, period, burst);

            for (int step = 0; step < 300; step++) {
                clock.advance(random.nextInt(3) * random.nextLong(2 + burst * period / count / 3));
                long cost = 1 + random.nextLong(burst);
                Decision decision = limiter.tryAcquire(policy, ann, Map.of("tokens", cost));
                ConsumptionProbe expected = reference.tryConsumeAndReturnRemaining(cost);

                assertThat(decision.admitted())
                        .as("seed %d, step %d", seed, step)
                        .isEqualTo(expected.isConsumed());
                assertThat(burst - decision.usage("l").used().orElseThrow()).isEqualTo(reference.getAvailableTokens());
                // Bucket4j rounds nanoseconds down, and we round milliseconds up.
                assertThat(decision.retryAfter().orElse(Duration.ZERO).toNanos() - expected.getNanosToWaitForRefill())
                        .isBetween(0L, 1_000_000L);
                refusedInDebt += reference.getAvailableTokens() < 0 ? 1 : 0;
                if (decision.admitted() && random.nextInt(5) == 0) {
                    long excess = 1 + random.nextLong(3 * burst);
                    decision.permit().report("tokens", cost + excess);
                    decision.permit().close();
                    reference.consumeIgnoringRateLimits(excess);
                }
            }
        }
        assertThat(refusedInDebt).isGreaterThan(1_000);
    }

    private Bucket reference(long count, long period, long burst) {
        return Bucket.builder()
                .addLimit(limit -> limit.capacity(burst).refillGreedy(count, Duration.ofMillis(period)))
                .withCustomTimePrecision(new TimeMeter() {
                    @Override
                    public long currentTimeNanos() {
                        return clock.millis() * 1_000_000;
                    }

                    @Override
                    public boolean isWallClockBased() {
                        return false;
                    }
                })
                .build();
    }
}
