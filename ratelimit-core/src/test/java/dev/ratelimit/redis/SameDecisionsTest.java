package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Outcome;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Gives both stores the same random histories. Bucket4j, in the memory store, is thus the script's reference. */
class SameDecisionsTest {

    private static final int HISTORIES = Integer.getInteger("histories", 40);
    private static final int STEPS = 500;
    private static final List<String> PLANS = List.of("a", "b", "c");

    private final FakeClock clock = new FakeClock();

    @Test
    void everyFigureIsTheSame() {
        try (RedisStore redis = TestRedisStores.forgetful(builder()).connect()) {
            Map<Outcome, Integer> seen = play(redis, true, SameDecisionsTest::figures);

            assertThat(seen.get(Outcome.REFUSED)).isGreaterThan(HISTORIES * STEPS / 10);
            assertThat(seen.get(Outcome.ADMITTED)).isGreaterThan(HISTORIES * STEPS / 10);
        }
    }

    @Test
    void rememberedRefusalsChangeNoOutcome() {
        try (RedisStore redis = builder().connect()) {
            assertThat(play(redis, false, Decision::outcome)).containsKeys(Outcome.ADMITTED, Outcome.REFUSED);
        }
    }

    private RedisStore.Builder builder() {
        return TestRedisStores.onClock(
                TestRedisStores.isolated(
                        RedisStore.builder(RedisProcess.shared().uri())),
                clock);
    }

    /** In an unsteady history the numbers change and the clock steps back, either of which a remembered refusal may miss. */
    private Map<Outcome, Integer> play(Store redis, boolean unsteady, Function<Decision, Object> view) {
        List<RateLimiter> limiters =
                List.of(new RateLimiter(new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES)), new RateLimiter(redis));
        Map<Outcome, Integer> seen = new EnumMap<>(Outcome.class);
        for (int seed = 0; seed < HISTORIES; seed++) {
            Random random = new Random(seed);
            boolean large = seed % 5 == 0;
            List<Algorithm> algorithms = Stream.generate(
                            () -> pick(random, List.of(Algorithm.values()).subList(0, 5)))
                    .limit(1 + random.nextInt(3))
                    .toList();
            Policy policy = policy("p" + seed, algorithms, large, random);
            List<List<Decision>> earlier = new ArrayList<>();
            long pace = pick(random, List.of(5L, 300L, 20_000L, 3_000_000L));
            long behind = 0;

            for (int step = 0; step < STEPS; step++) {
                // Both stores keep ended usage for a second, so they agree while the clock is no further back.
                long move = unsteady && random.nextInt(20) == 0
                        ? -random.nextLong(1000 - behind)
                        : random.nextInt(3) * random.nextLong(pace);
                behind = Math.max(0, behind - move);
                clock.advance(move);
                if (unsteady && random.nextInt(100) == 0) {
                    policy = policy(policy.name(), algorithms, large, random);
                }
                Policy current = policy;
                Caller caller = caller(random, large, unsteady);
                int what = random.nextInt(100);
                if (what < 1 && !large) {
                    limiters.forEach(limiter -> limiter.reset(current, caller));
                } else if (what < 12 && !earlier.isEmpty()) {
                    List<Decision> pair = earlier.get(Math.max(0, earlier.size() - 1 - random.nextInt(8)));
                    for (int i = 0; i < 2; i++) {
                        limiters.get(i)
                                .refund(pair.get(i).usages().stream()
                                        .filter(it -> it.limit().refundable())
                                        .toList());
                    }
                } else {
                    long cost = random.nextInt(4) == 0 ? 1 + random.nextInt(6) : 1;
                    List<Claim> claims = current.limits().stream()
                            .map(limit -> {
                                Caller who = random.nextInt(5) == 0 ? caller(random, large, unsteady) : caller;
                                return what > 92
                                        ? Claim.free(current, limit, who)
                                        : Claim.of(current, limit, who, cost);
                            })
                            .toList();
                    List<Decision> pair = limiters.stream()
                            .map(limiter -> limiter.tryAcquire(claims))
                            .toList();
                    assertThat(view.apply(pair.get(1)))
                            .as("seed %d, step %d: %s", seed, step, algorithms)
                            .isEqualTo(view.apply(pair.get(0)));
                    earlier.add(pair);
                    seen.merge(pair.get(0).outcome(), 1, Integer::sum);
                }
            }
            clock.advance(behind);
        }
        return seen;
    }

    private static Policy policy(String name, List<Algorithm> algorithms, boolean large, Random random) {
        Policy.Builder policy = Policy.builder(name).plans(PLANS.toArray(String[]::new));
        for (int i = 0; i < algorithms.size(); i++) {
            Algorithm algorithm = algorithms.get(i);
            List<String> periods = algorithm == Algorithm.QUOTA
                    ? List.of("hour", "day", "week", "month")
                    : List.of("700ms", "s", "7s", "min", "h", "day");
            String period = pick(random, periods);
            Supplier<String> rate = () -> (large ? 200 + random.nextInt(200) : 1 + random.nextInt(20)) + "/"
                    + (algorithm.isBucket() ? pick(random, periods) : period);
            Limit.Builder limit = Limit.builder("l" + i, rate.get())
                    .algorithm(algorithm)
                    .plan("b", Allowance.of(rate.get()))
                    .plan("c", Allowance.of(random.nextInt(10) == 0 ? "0/s" : rate.get()))
                    .refundable(random.nextBoolean())
                    .shadow(i > 0 && random.nextInt(4) == 0);
            if (algorithm.isBucket() && random.nextBoolean()) {
                limit.burst(1 + random.nextInt(15));
            }
            if (algorithm == Algorithm.QUOTA) {
                limit.zone(ZoneId.of(pick(random, List.of("UTC", "Europe/Berlin", "Asia/Kolkata"))));
            }
            policy.limit(limit.build());
        }
        return policy.build();
    }

    private static Caller caller(Random random, boolean large, boolean plansChange) {
        Caller caller = Caller.of("k", large ? "0" : String.valueOf(random.nextInt(2)));
        return plansChange && random.nextInt(4) == 0 ? caller.withPlan(pick(random, PLANS)) : caller;
    }

    private static Object figures(Decision decision) {
        return List.of(
                decision.outcome(),
                decision.usages().stream()
                        .map(it -> List.of(
                                it.size(), it.used(), it.resetAt(), it.exceeded(), it.retryAfter(), it.charged()))
                        .toList());
    }

    private static <T> T pick(Random random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
