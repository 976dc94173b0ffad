package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.memory.MemoryStore;
import io.lettuce.core.RedisURI;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Sliding windows whose requests share entries: what that costs the caller, and what it saves Redis. */
class BusyWindowTest {

    private static final long MINUTE = 60_000;

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start("appendonly yes", "appendfsync no");

    private final FakeClock clock = new FakeClock();
    private final Caller ann = Caller.of("account", "ann");
    private final RateLimiter inMemory = new RateLimiter(new MemoryStore(clock, 1 << 20));

    /** The last is near its limit, so its log is long. */
    @ParameterizedTest
    @CsvSource({"1000000000, 60", "20000, 60", "3100, 20"})
    void aDecisionWritesAtMost200Bytes(long size, long pace) {
        Policy policy = window(size);
        try (RedisStore store = connect(REDIS.uri())) {
            RateLimiter limiter = new RateLimiter(store);
            long before = 0;
            for (long i = -MINUTE / pace; i < 1_000; i++) {
                before = i == 0 ? appendedBytes() : before;
                clock.advance(pace);
                assertThat(limiter.tryAcquire(policy, ann).admitted()).isTrue();
            }

            assertThat((appendedBytes() - before) / 1_000).isBetween(100L, 200L);
        }
    }

    @Test
    void aBusyCallerFarBelowItsLimitKeepsTenEntries() {
        try (RedisStore store = connect(REDIS.uri());
                var binary = REDIS.connectBinary()) {
            RateLimiter limiter = new RateLimiter(store);
            for (int i = 0; i < 500; i++) {
                clock.advance(200);
                limiter.tryAcquire(window(1_000_000), ann);
            }

            assertThat(binary.sync().keys("*"))
                    .map(binary.sync()::strlen)
                    .contains(16L + 10 * 11)
                    .allMatch(length -> length <= 16 + 10 * 11);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {129, 200, 300, 1_000, 7_500, 20_000})
    void aSteadyClientLosesUnderOnePercent(int size) {
        Policy policy = window(size);
        int admitted = 0;
        for (long i = 0; i < 20L * size; i++) {
            clock.advance((i + 1) * MINUTE / size - i * MINUTE / size);
            admitted += inMemory.tryAcquire(policy, ann).admitted() ? 1 : 0;
        }

        assertThat(admitted).isGreaterThan(20 * size * 99 / 100);
    }

    /** The last user has the permissions that release 0.1.0 documented. */
    @ParameterizedTest
    @CsvSource({"300, +setrange", "1500, +setrange", "6000, +setrange", "1000000, +setrange", "1500, -setrange"})
    void bothStoresCountEveryRequestAndLittleMore(int size, String permission) {
        REDIS.call("ACL", (Object[])
                ("SETUSER app reset on >secret ~rl:* +eval +evalsha +mget +set +time +ping " + permission).split(" "));
        RedisURI uri = RedisURI.builder(REDIS.uri())
                .withAuthentication("app", "secret")
                .build();
        Policy policy = window(size);
        Random random = new Random(size);
        Deque<long[]> exact = new ArrayDeque<>();
        try (RedisStore store = connect(uri)) {
            RateLimiter onRedis = new RateLimiter(store);
            for (int i = 0, pace = 1; i < 2_500; i++) {
                pace = i % 250 == 0 ? List.of(20, 100, 200, 600).get(random.nextInt(4)) : pace;
                clock.advance(random.nextInt(pace));
                long cost = random.nextInt(20) == 0 ? 1 + random.nextInt(40) : 1;
                Decision decision = onRedis.tryAcquire(policy, ann, cost);
                Decision twin = inMemory.tryAcquire(policy, ann, cost);
                assertThat(figures(decision)).as("request %d", i).isEqualTo(figures(twin));

                if (decision.admitted()) {
                    exact.add(new long[] {clock.millis(), cost});
                }
                assertThat(decision.usage("l").used().orElseThrow())
                        .isLessThanOrEqualTo(size)
                        .isBetween(
                                sum(exact, MINUTE),
                                Math.max(
                                        sum(exact, MINUTE + MINUTE / 120),
                                        Math.min(sum(exact, MINUTE) + size / 128, sum(exact, MINUTE + MINUTE / 8))));
                if (random.nextInt(100) == 0 && decision.admitted()) {
                    onRedis.refund(decision.usages());
                    inMemory.refund(twin.usages());
                    exact.removeLast();
                }
            }
        }
    }

    private long sum(Deque<long[]> requests, long millis) {
        long since = clock.millis() - millis;
        return requests.stream()
                .mapToLong(request -> request[0] > since ? request[1] : 0)
                .sum();
    }

    private static List<Object> figures(Decision decision) {
        Usage usage = decision.usage("l");
        return List.of(decision.outcome(), usage.used(), usage.resetAt(), usage.retryAfter());
    }

    /** With the default prefix, since a key's length counts. */
    private RedisStore connect(RedisURI uri) {
        REDIS.admin().flushall();
        return TestRedisStores.forgetful(
                        TestRedisStores.onClock(TestRedisStores.isolated(RedisStore.builder(uri)), clock))
                .keyPrefix("rl")
                .connect();
    }

    private static long appendedBytes() {
        return Long.parseLong(REDIS.admin().info("persistence").replaceAll("(?s).*aof_current_size:(\\d+).*", "$1"));
    }

    private static Policy window(long size) {
        return Policy.of("p", Limit.builder("l", size + "/min").refundable(true).build());
    }
}
