package benchmarks;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.redis.TestRedisStores;
import java.util.Locale;
import java.util.stream.IntStream;

/** What a decision adds to the append-only file, and so sends to replicas, for a steady caller on a clock that the benchmark moves. */
final class WriteRows {

    private static final String TITLE = "Bytes written and kept";
    private static final int DECISIONS = 2_000;

    private WriteRows() {}

    static void run() {
        System.out.println("\n### " + TITLE + "\n\n| | Written for each decision | MEMORY USAGE |\n|---|--:|--:|");
        try (RedisProcess redis = RedisProcess.start("appendonly yes", "appendfsync no")) {
            row(
                    redis,
                    "A bucket",
                    Limit.builder("l", "1/s").burst(Contender.AMPLE).build(),
                    70);
            row(redis, "100/min, 86% used", Limit.of("l", "100/min"), 700);
            row(redis, "1,000/min, 86% used", Limit.of("l", "1000/min"), 70);
            row(redis, "25,000/min, 80% used", Limit.of("l", "25000/min"), 3);
            row(redis, "25,000/min, 3% used", Limit.of("l", "25000/min"), 70);
        }
    }

    private static void row(RedisProcess redis, String name, Limit limit, int millisApart) {
        redis.admin().flushall();
        FakeClock clock = new FakeClock();
        try (RedisStore store =
                TestRedisStores.onClock(RedisStore.builder(redis.uri()), clock).connect()) {
            RateLimiter limiter = new RateLimiter(store);
            Policy policy = Policy.of("p", limit);
            Runnable request = () -> {
                clock.advance(millisApart);
                if (!Ours.fromTheStore(limiter.tryAcquire(policy, Caller.of("account", "acme")))) {
                    throw new IllegalStateException("A request was refused in: " + name);
                }
            };
            IntStream.range(0, 65_000 / millisApart).forEach(i -> request.run());
            long before = fileBytes(redis);
            IntStream.range(0, DECISIONS).forEach(i -> request.run());
            double written = (double) (fileBytes(redis) - before) / DECISIONS;
            long kept = redis.admin().keys("*").stream()
                    .mapToLong(key -> redis.admin().memoryUsage(key))
                    .max()
                    .orElseThrow();
            System.out.printf(Locale.ROOT, "| %s | %.0f | %d |%n", name, written, kept);
            Results.add(TITLE, name, "Written", written);
            Results.add(TITLE, name, "MEMORY USAGE", (double) kept);
        }
    }

    private static long fileBytes(RedisProcess redis) {
        return Long.parseLong(redis.admin().info("persistence").replaceAll("(?s).*aof_current_size:(\\d+).*", "$1"));
    }
}
