package dev.ratelimit.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Caller;
import dev.ratelimit.EachRate;
import dev.ratelimit.Limit;
import dev.ratelimit.Permit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.LogCapture;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MemoryBoundTest {

    private final FakeClock clock = new FakeClock();
    private final MemoryStore store = new MemoryStore(clock, 1 << 20);
    private final RateLimiter limiter = new RateLimiter(store);

    @EachRate
    void theLeastSpentAreForgottenFirstAndCounted(Algorithm algorithm) {
        Policy policy =
                Policy.of("p", Limit.builder("l", "10/h").algorithm(algorithm).build());
        spend(policy, "early", 1_000, 5);
        flood(policy, "light", 1);
        spend(policy, "late", 1_000, 5);
        flood(policy, "heavier", 4);

        assertThat(remembered(policy, "early")).isEqualTo(1_000);
        assertThat(remembered(policy, "late")).isEqualTo(1_000);
        assertThat(remembered(policy, "light")).isZero();
        assertThat(remembered(policy, "heavier")).isBetween(3_000L, 7_500L);
        assertThat(store.forgotten()).isEqualTo(40_000 - remembered(policy, "heavier"));
    }

    @EachRate
    void aStoreThatIsFullOfHeavierUsageStillCountsNewcomers(Algorithm algorithm) {
        Policy policy =
                Policy.of("p", Limit.builder("l", "10/h").algorithm(algorithm).build());
        flood(policy, "heavier", 4);

        for (int request = 0; request < 5; request++) {
            spend(policy, "new", 1_000, 1);
        }

        assertThat(IntStream.range(0, 1_000).mapToLong(i -> used(policy, caller("new" + i))))
                .containsOnly(5L);
    }

    @Test
    void whatHasEndedMakesRoomAndIsNotCountedAsForgotten() {
        Policy policy = Policy.of("p", Limit.of("l", "1/s"));
        for (int round = 0; round < 10; round++) {
            clock.advance(1_000);
            spend(policy, "round" + round + "-", 4_000, 1);
        }

        assertThat(remembered(policy, "round9-")).isEqualTo(4_000);
        assertThat(store.forgotten()).isZero();
    }

    @Test
    void aBucketThatHasNearlyRefilledIsNoLongerMuchSpent() {
        Policy policy = Policy.of("p", Limit.builder("l", "10/h").burst(10).build());
        spend(policy, "old", 5_000, 10);
        clock.advance(55 * 60_000);

        spend(policy, "new", 5_000, 5);

        assertThat(remembered(policy, "new")).isEqualTo(5_000);
        assertThat(remembered(policy, "old")).isLessThan(5_000);
    }

    @Test
    void logsAreCoarsenedBeforeAnyoneIsForgottenAndNeverAdmitMore() {
        Policy policy = Policy.of("p", Limit.of("l", "100/h"));
        for (int request = 0; request < 100; request++) {
            clock.advance(30_000);
            spend(policy, "busy", 2_000, 1);
        }

        assertThat(store.forgotten()).isZero();
        clock.advance(3_600_000 - 99 * 30_000 - 1);
        long late = 0;
        for (long exact = 100; exact > 0; exact--) {
            late += used(policy, caller("busy7")) - exact;
            // Late by less than half of the window, and never early.
            assertThat(used(policy, caller("busy7"))).isBetween(exact, Math.min(100, exact + 60));
            clock.advance(30_000);
        }
        assertThat(late).as("exact logs would not fit the bound").isPositive();
        assertThat(remembered(policy, "busy")).isZero();
    }

    @Test
    void aFloodOfSpentCallersLeavesQuotasTheirQuarter() {
        Policy monthly = Policy.of("monthly", Limit.of("l", "1000/month"));
        spend(monthly, "paying", 1_500, 1);

        flood(Policy.of("p", Limit.of("l", "1/h")), "flood", 1);

        assertThat(remembered(monthly, "paying")).isEqualTo(1_500);
    }

    @Test
    void slotsInUseAreNeverForgotten() {
        Policy slots = Policy.of("slots", Limit.concurrent("l", 100).build());
        List<Permit> permits = IntStream.range(0, 500)
                .mapToObj(i -> limiter.tryAcquire(slots, caller("held" + i)).permit())
                .toList();

        flood(Policy.of("p", Limit.of("l", "1/h")), "flood", 1);

        assertThat(remembered(slots, "held")).isEqualTo(500);
        permits.forEach(Permit::close);
        assertThat(remembered(slots, "held")).isZero();
    }

    @Test
    void oneCallerMayFillMoreThanItsShareWhileThereIsRoom() {
        List<Policy> policies = IntStream.range(0, 4_000)
                .mapToObj(i -> Policy.of("p" + i, Limit.of("l", "10/h")))
                .toList();

        policies.forEach(policy -> limiter.tryAcquire(policy, Caller.EVERYONE));

        assertThat(policies).allMatch(policy -> used(policy, Caller.EVERYONE) == 1);
    }

    @Test
    void forgettingIsLogged() {
        try (LogCapture log = new LogCapture()) {
            flood(Policy.of("p", Limit.of("l", "1/h")), "flood", 1);

            await().until(() -> log.lines().stream().anyMatch(line -> line.contains("ratelimit.max-memory")));
        }
    }

    @Test
    void aShadowLimitPushesOutNoEnforcedOne() {
        Policy trial =
                Policy.of("trial", Limit.builder("l", "1/month").shadow(true).build());
        Policy real = Policy.of("real", Limit.of("l", "9/h"));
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
        spend(policy, prefix, 20_000, cost);
    }

    private void spend(Policy policy, String prefix, int callers, long cost) {
        IntStream.range(0, callers).forEach(i -> limiter.tryAcquire(policy, caller(prefix + i), cost));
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
