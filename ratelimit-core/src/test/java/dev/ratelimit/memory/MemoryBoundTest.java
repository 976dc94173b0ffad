package dev.ratelimit.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.LogCapture;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MemoryBoundTest {

    private final FakeClock clock = new FakeClock();
    private final RateLimiter limiter = new RateLimiter(new MemoryStore(clock, 1 << 20));

    @Test
    void pastTheBoundLightUsageGivesWayAndHalfSpentUsageDoesNot() {
        Policy policy = Policy.of("p", Limit.of("l", "10/h"));
        limiter.tryAcquire(policy, caller("half"), 5);

        flood(policy, "light", 1);

        assertThat(used(policy, caller("half"))).isEqualTo(5);
        assertThat(remembered(policy, "light")).isBetween(1_000L, 2_000L);
    }

    @Test
    void aFullReserveKeepsItsFirstComersWarnsOnceAndIsFreedByExpiry() {
        Policy policy = Policy.of(
                "p", Limit.builder("l", "10/h").algorithm(Algorithm.QUOTA).build());
        try (LogCapture log = new LogCapture()) {
            for (String hour : List.of("first", "second")) {
                flood(policy, hour, 1);

                assertThat(IntStream.range(0, 900)
                                .mapToLong(i -> used(policy, caller(hour + i)))
                                .sum())
                        .isEqualTo(900);
                assertThat(remembered(policy, hour)).isBetween(2_000L, 3_000L);
                clock.advance(2 * 3_600_000);
                flood(Policy.of("other", Limit.of("l", "10/s")), hour, 1);
                clock.advance(3_600_000);
            }
            assertThat(log.lines()).singleElement().asString().contains("ratelimit.max-memory");
        }
    }

    @Test
    void aReservedLogKeepsItsPlaceWhenItGrows() {
        Policy policy = Policy.of("p", Limit.of("l", "10/h"));
        IntStream.range(0, 100).forEach(i -> limiter.tryAcquire(policy, caller("spent" + i), 5));
        flood(policy, "before", 5);

        for (int request = 0; request < 5; request++) {
            clock.advance(1);
            IntStream.range(0, 100).forEach(i -> limiter.tryAcquire(policy, caller("spent" + i)));
        }
        IntStream.range(0, 5).forEach(round -> flood(policy, "after", 1));

        assertThat(IntStream.range(0, 100).mapToLong(i -> used(policy, caller("spent" + i))))
                .containsOnly(10L);
    }

    @Test
    void aShadowLimitTakesNoReserve() {
        Policy trial =
                Policy.of("trial", Limit.builder("l", "1/month").shadow(true).build());
        Policy real = Policy.of("real", Limit.of("l", "1/month"));
        flood(trial, "early", 1);

        IntStream.range(0, 1800).forEach(i -> limiter.tryAcquire(real, caller("real" + i)));
        flood(trial, "late", 1);

        assertThat(remembered(real, "real")).isEqualTo(1800);
    }

    @Test
    void aTinyBoundIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new MemoryStore(clock, 64))
                .withMessageContaining("at least 1 MB");
    }

    private void flood(Policy policy, String prefix, long cost) {
        IntStream.range(0, 20_000).forEach(i -> limiter.tryAcquire(policy, caller(prefix + i), cost));
    }

    private long remembered(Policy policy, String prefix) {
        return IntStream.range(0, 20_000)
                .filter(i -> used(policy, caller(prefix + i)) > 0)
                .count();
    }

    private long used(Policy policy, Caller caller) {
        return limiter.usage(policy, caller).usage("l").used().orElseThrow();
    }

    private static Caller caller(String id) {
        return Caller.of("k", id);
    }
}
