package dev.ratelimit.redis;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Algorithm;
import dev.ratelimit.Allowance;
import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.ShardingProxy;
import dev.ratelimit.store.Store;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What only the Redis store does, while Redis is well, and on Redis's own clock. */
class RedisStoreTest {

    @AutoClose
    private final RedisProcess redis = RedisProcess.start();

    private final List<Store> stores = new ArrayList<>();
    private final Caller ann = Caller.of("account", "ann-secret");

    @AfterEach
    void closeStores() {
        stores.forEach(Store::close);
    }

    @Test
    void theFirstDecisionIsOneCallToALoadedScript() {
        RateLimiter limiter = limiter(builder());
        Policy policy = Policy.of(
                "p",
                Limit.of("minute", "5/min"),
                Limit.of("month", "9/month"),
                Limit.builder("b", "1/s").burst(5).build());
        redis.admin().configResetstat();

        limiter.tryAcquire(policy, ann);

        assertThat(redis.admin().info("commandstats"))
                .contains("cmdstat_evalsha:calls=1,")
                .doesNotContain("cmdstat_eval:");
    }

    @Test
    void thousandsOfUsagesAreRefundedAtOnce() {
        RateLimiter limiter = limiter(builder());
        Limit limit = Limit.builder("l", "1/day").burst(1).refundable(true).build();
        Policy policy = Policy.of("p", limit);
        List<List<Claim>> decisions = IntStream.range(0, 32)
                .mapToObj(decision -> IntStream.range(0, RateLimiter.MAX_CLAIMS)
                        .mapToObj(i -> Claim.of(policy, limit, Caller.of("k", decision + "/" + i), 1))
                        .toList())
                .toList();

        limiter.refund(decisions.stream()
                .flatMap(claims -> limiter.tryAcquire(claims).usages().stream())
                .toList());

        assertThat(decisions.stream().flatMap(claims -> limiter.tryAcquire(claims).usages().stream()))
                .allMatch(usage -> usage.known() && usage.charged());
        assertThat(limiter.tryAcquire(decisions.get(0)).admitted()).isFalse();
    }

    @Test
    void everyKeyExpiresAfterItsUsageAndHidesItsCaller() {
        RateLimiter limiter = limiter(builder().keyPrefix("shop"));
        redis.admin().flushall();

        limiter.tryAcquire(
                Policy.of("p", Limit.builder("b", "1/15s").burst(3).build(), Limit.of("log", "5/h")), ann, 3);

        List<String> keys = redis.admin().keys("*");
        assertThat(keys).hasSize(2).allMatch(key -> key.matches("shop:1:\\{[\\w-]{3}}[\\w-]{16}"));
        List<Long> lives = keys.stream().map(redis.admin()::pttl).sorted().toList();
        assertThat(lives.get(0)).isBetween(40_000L, 54_000L);
        assertThat(lives.get(1)).isBetween(3_595_000L, 3_609_000L);
    }

    @Test
    void aShortLimitDoesNotShortenTheLifeOfAQuotaBesideIt() {
        RateLimiter limiter = limiter(builder());
        Limit second = Limit.builder("second", "5/s").burst(5).build();
        limiter.tryAcquire(
                Policy.of(
                        "p",
                        second,
                        Limit.builder("long", "5/300d")
                                .algorithm(Algorithm.FIXED_WINDOW)
                                .build()),
                ann);

        limiter.tryAcquire(Policy.of("p", second), ann);

        assertThat(redis.admin().keys("*").stream().map(redis.admin()::ttl))
                .anyMatch(seconds -> seconds > 299 * 86_400L);
    }

    @Test
    void aKeysExpiryKeepsAheadOfUsageThatGrows() {
        RateLimiter limiter = limiter(builder());
        redis.admin().flushall();
        Policy policy = Policy.of("p", Limit.builder("b", "1/700ms").burst(100).build());

        for (int i = 0; i < 100; i++) {
            long resetAt = limiter.tryAcquire(policy, ann)
                    .usage("b")
                    .resetAt()
                    .orElseThrow()
                    .toEpochMilli();
            assertThat(redis.admin().pexpiretime(redis.admin().randomkey()) - resetAt)
                    .isBetween(900L, 10_000L);
        }
    }

    @Test
    void prefixesSetApplicationsApart() {
        Policy policy = Policy.of("p", Limit.of("l", "1/h"));

        assertThat(Stream.of("a", "b", "a")
                        .map(prefix -> limiter(builder().keyPrefix(prefix))
                                .tryAcquire(policy, ann)
                                .admitted()))
                .containsExactly(true, true, false);
    }

    @ParameterizedTest
    @EnumSource(
            names = {"QUOTA", "CONCURRENCY"},
            mode = EnumSource.Mode.EXCLUDE)
    void callersOnSeveralClientsRaceForExactlyTheLimit(Algorithm algorithm) {
        List<RateLimiter> limiters =
                Stream.generate(() -> limiter(builder())).limit(4).toList();
        Policy policy = Policy.of(
                "p", Limit.builder("l", "400/300d").algorithm(algorithm).build());

        List<Decision> decisions =
                Race.run(64, 3000, i -> limiters.get(i % 4).tryAcquire(policy, Caller.of("k", "" + i % 3)));

        assertThat(decisions.stream()
                        .filter(Decision::admitted)
                        .collect(groupingBy(it -> it.usage("l").caller().id(), counting())))
                .isEqualTo(Map.of("0", 400L, "1", 400L, "2", 400L));
    }

    @ParameterizedTest
    @ValueSource(strings = {"PT5S", "PT-5S", "P90D"})
    void anInstancesClockDoesNotMatter(Duration skew) {
        RateLimiter right = limiter(builder());
        RateLimiter wrong = limiter(TestRedisStores.skewed(builder(), skew));
        Policy policy = Policy.of("p", Limit.builder("bucket", "1/h").burst(6).build(), Limit.of("month", "100/month"));

        List<Decision> decisions = IntStream.range(0, 20)
                .mapToObj(i -> (i % 2 == 0 ? wrong : right).tryAcquire(policy, ann))
                .toList();

        assertThat(decisions).filteredOn(Decision::admitted).hasSize(6);
        assertThat(decisions.get(0).usage("month").resetAt().orElseThrow())
                .isBetween(Instant.now().minusSeconds(60), Instant.now().plus(Duration.ofDays(31)));
    }

    @Test
    void anInstanceWhoseClockJumpsByManyPeriodsAsksAgainAndIsChargedOnce() {
        AtomicLong jump = new AtomicLong();
        RedisStore.Builder builder = builder();
        builder.clock = () -> Instant.now().plus(Duration.ofDays(jump.get()));
        RateLimiter limiter = limiter(builder);
        Policy policy = Policy.of("p", Limit.of("month", "9/month"), Limit.of("log", "9/h"));

        jump.set(400);

        assertThat(limiter.tryAcquire(policy, ann).usage("log").used()).hasValue(1);
    }

    @Test
    void anInstancesOwnClockKeepsPaceWithRealTime() {
        InstantSource steady = StoreClock.steady();
        long start = steady.millis();

        await().until(() -> steady.millis() > start + 50);

        assertThat(steady.millis()).isCloseTo(System.currentTimeMillis(), within(10_000L));
    }

    @Test
    void aStepOfRedissClockIsFollowedAndIsNoOutage() throws IOException {
        Policy policy = Policy.of(
                "p",
                Limit.of("log", "2/min"),
                Limit.builder("bucket", "2/min").burst(2).build());
        try (ShardingProxy proxy = new ShardingProxy(ShardingProxy.Kind.ONE_SHARD);
                RedisStore store = TestRedisStores.isolated(RedisStore.builder(proxy.uri()))
                        .connect()) {
            RateLimiter limiter = new RateLimiter(store);
            for (Duration step : List.of(Duration.ZERO, Duration.ofHours(-1), Duration.ofDays(40), Duration.ZERO)) {
                proxy.setClockOff(step);
                limiter.usage(Policy.of("q", Limit.of("l", "9/day")), ann);

                assertThat(Duration.ofMillis(store.millis() - System.currentTimeMillis()))
                        .isCloseTo(step, Duration.ofSeconds(30));
                assertThat(Stream.generate(() -> limiter.tryAcquire(policy, ann))
                                .limit(4)
                                .toList()
                                .get(3)
                                .retryAfter()
                                .orElseThrow())
                        .isLessThanOrEqualTo(Duration.ofMinutes(1));
            }
            assertThat(store.localDecisions()).isZero();
        }
    }

    @Test
    void aFlushedScriptCostsNoErrorAndNoSecondCharge() {
        RateLimiter limiter = limiter(builder());
        Policy policy = Policy.of("p", Limit.of("l", "9/h"));
        limiter.tryAcquire(policy, ann);

        redis.admin().scriptFlush();

        assertThat(limiter.tryAcquire(policy, ann).usage("l").used()).hasValue(2);
    }

    @Test
    void concurrentDecisionsShareCallsOfBoundedSize() throws IOException {
        try (FaultyProxy proxy = new FaultyProxy(redis)) {
            RateLimiter limiter = limiter(RedisStore.builder(proxy.uri()).timeout(Duration.ofSeconds(10)));
            Policy policy = Policy.of(
                    "p",
                    IntStream.range(0, 8)
                            .mapToObj(i -> Limit.of("l" + i, "9/h"))
                            .toArray(Limit[]::new));
            proxy.delayReplies(100);
            long before = redis.scriptCalls();

            List<Decision> decisions = Race.run(240, 240, i -> limiter.tryAcquire(policy, Caller.of("k", "" + i)));

            assertThat(decisions)
                    .allMatch(decision -> decision.usage("l7").used().orElseThrow() == 1);
            assertThat(redis.scriptCalls() - before).isBetween(10L, 60L);
        }
    }

    @Test
    void aRefusalIsRememberedForTheSameRequestAndASecondAtMost() {
        FakeClock clock = new FakeClock();
        RateLimiter limiter = limiter(TestRedisStores.onClock(builder(), clock));
        Policy policy = Policy.of("p", Limit.builder("l", "1/min").burst(3).build());
        limiter.tryAcquire(policy, ann, 2);
        limiter.tryAcquire(policy, ann, 2);
        long before = redis.scriptCalls();

        clock.advance(999);
        assertThat(limiter.tryAcquire(policy, ann, 2).retryAfter()).hasValue(Duration.ofMillis(59_001));
        assertThat(redis.scriptCalls()).isEqualTo(before);

        assertThat(limiter.tryAcquire(policy, ann, 1).admitted()).isTrue();
        assertThat(limiter.tryAcquire(
                                policy,
                                ann.withAllowance(
                                        "p", "l", Allowance.of("1/min").withBurst(9)),
                                2)
                        .admitted())
                .isTrue();
        clock.advance(1);
        limiter.tryAcquire(policy, ann, 2);
        assertThat(redis.scriptCalls()).isEqualTo(before + 3);
    }

    @Test
    void aRememberedRefusalReadsAsRedisWould() {
        FakeClock clock = new FakeClock();
        RateLimiter limiter = limiter(TestRedisStores.onClock(builder(), clock));
        Policy policy = Policy.of(
                "p",
                Limit.of("hour", "8/h"),
                Limit.builder("bucket", "10/s").burst(20).build(),
                Limit.builder("second", "20/s")
                        .algorithm(Algorithm.FIXED_WINDOW)
                        .build());
        limiter.tryAcquire(policy, ann, 8);
        clock.advance(300);
        limiter.tryAcquire(policy, ann);

        List<List<Long>> used = new ArrayList<>();
        for (int millis : new int[] {200, 300, 200}) {
            clock.advance(millis);
            used.add(limiter.tryAcquire(policy, ann).usages().stream()
                    .map(usage -> usage.used().orElseThrow())
                    .toList());
        }

        assertThat(used).containsExactly(List.of(8L, 3L, 8L), List.of(8L, 0L, 8L), List.of(8L, 0L, 0L));
    }

    @Test
    void aRefundOnAnotherInstanceEndsARefusalAtOnce() {
        RateLimiter one = limiter(builder());
        RateLimiter other = limiter(builder());
        Policy policy =
                Policy.of("p", Limit.builder("l", "1/h").refundable(true).build());
        Decision reserved = one.tryAcquire(policy, ann);
        assertThat(other.tryAcquire(policy, ann).admitted()).isFalse();

        one.refund(reserved.usages());

        assertThat(other.tryAcquire(policy, ann).admitted()).isTrue();
    }

    @Test
    void anInterruptedThreadGetsItsDecisionAndKeepsItsInterrupt() {
        RateLimiter limiter = limiter(builder());

        Thread.currentThread().interrupt();
        Decision decision = limiter.tryAcquire(Policy.of("p", Limit.of("l", "9/h")), ann);

        assertThat(Thread.interrupted()).isTrue();
        assertThat(decision.usage("l").used()).hasValue(1);
    }

    @ParameterizedTest
    @CsvSource({"100mb, volatile-lru, 1", "100mb, allkeys-lfu, 1", "100mb, noeviction, 0", "0, allkeys-lru, 0"})
    void anEvictingRedisIsNamedAtStartUp(String maxmemory, String policy, int warnings) {
        redis.admin().configSet("maxmemory", maxmemory);
        redis.admin().configSet("maxmemory-policy", policy);

        try (LogCapture log = new LogCapture()) {
            limiter(builder());

            assertThat(log.lines())
                    .filteredOn(line -> line.contains("maxmemory-policy " + policy))
                    .hasSize(warnings);
        }
    }

    @Test
    void settingsOutOfRangeAreRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> builder().keyPrefix("a{b}"));
        assertThatIllegalArgumentException().isThrownBy(() -> builder().timeout(Duration.ofMillis(19)));
        assertThatIllegalArgumentException().isThrownBy(() -> builder().timeout(Duration.ofSeconds(61)));
        assertThatIllegalArgumentException().isThrownBy(() -> RedisStore.clusterBuilder(List.of()));
    }

    private RedisStore.Builder builder() {
        return RedisStore.builder(redis.uri()).timeout(Duration.ofSeconds(10));
    }

    private RateLimiter limiter(RedisStore.Builder builder) {
        RedisStore store = builder.connect();
        stores.add(store);
        return new RateLimiter(store);
    }
}
