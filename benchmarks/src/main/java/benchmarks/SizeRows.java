package benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.redis.TestRedisStores;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** This limiter alone: every algorithm through every interface, and sizes ten times apart. */
final class SizeRows {

    static final Duration WARM_UP = Pace.of(500);
    static final Duration TURN = Pace.SHORT_TURN;
    static final int CALLERS = 10_000;

    private static final Map<String, String> ALGORITHMS = new TreeMap<>(Map.of(
            "token-bucket", "1/s", "fixed-window", "1000m/min", "sliding-window", "1000m/min", "quota", "1000m/month"));

    private final RedisProcess redis;

    SizeRows(RedisProcess redis) {
        this.redis = redis;
    }

    void run() {
        redis.admin().configResetstat();
        for (boolean onRedis : List.of(false, true)) {
            String where = onRedis ? ", on Redis, 64 threads" : ", in memory, one thread";
            Threads threads = new Threads(onRedis ? 64 : 1);
            Supplier<Store> stores = () -> onRedis ? RedisStore.connect(redis.url()) : new MemoryStore();
            row("Algorithms" + where, (row, open) -> algorithms(row, open, threads, onRedis));
            row("Callers" + where, (row, open) -> callers(row, open, threads, stores));
            row("Full sliding windows" + where, (row, open) -> windows(row, open, threads));
        }
        row("Policies and handlers, in memory, one thread", this::policies);
        redis.admin()
                .info("latencystats")
                .lines()
                .filter(line -> line.contains("evalsha"))
                .forEach(line -> System.out.println("- Script calls in this part: " + line));
    }

    static Map<String, Object> store(RedisProcess redis, boolean onRedis) {
        return new HashMap<>(
                onRedis ? Map.of("ratelimit.redis.url", redis.url()) : Map.of("ratelimit.store", "memory"));
    }

    /** Adds a policy with one limit, {@code l}, that no run uses up. */
    static void policy(Map<String, Object> properties, String name, String algorithm) {
        String limit = "ratelimit.policies." + name + ".limits.l.";
        properties.put("ratelimit.policies." + name + ".paths", "/" + name + "/**");
        properties.put(limit + "algorithm", algorithm);
        properties.put(limit + "rate", requireNonNull(ALGORITHMS.get(algorithm)));
        if (algorithm.equals("token-bucket")) {
            properties.put(limit + "burst", Contender.AMPLE);
        }
    }

    private void algorithms(Row row, List<Runnable> open, Threads threads, boolean onRedis) {
        String[] ids = Contender.ids("account-", CALLERS);
        row.add("Mock request alone", threads.on(CALLERS, ServletDoor.none()));
        ALGORITHMS.keySet().forEach(algorithm -> {
            Map<String, Object> properties = store(redis, onRedis);
            properties.put("ratelimit.redis.key-prefix", algorithm);
            policy(properties, "annotated", algorithm);
            ServletDoor filters = new ServletDoor(properties, 1);
            open.add(filters::close);
            RateLimiter limiter = filters.context.getBean(RateLimiter.class);
            Policy policy = filters.context.getBean(Policies.class).get("annotated");
            row.add(
                            algorithm + ", RateLimiter",
                            threads.on(
                                    CALLERS,
                                    (thread, caller) -> Ours.fromTheStore(
                                            limiter.tryAcquire(policy, Caller.of("account", ids[caller])))))
                    .add(
                            algorithm + ", path",
                            threads.on(CALLERS, filters.get(caller -> "/annotated/orders/" + caller, true)))
                    .add(
                            algorithm + ", annotation",
                            threads.on(CALLERS, filters.get(caller -> "/annotation/0/" + caller, true)));
        });
        row.run(WARM_UP, TURN);
    }

    private void callers(Row row, List<Runnable> open, Threads threads, Supplier<Store> stores) {
        String[] ids = Contender.ids("account-", 1_000_000);
        for (int count : List.of(10_000, 100_000, 1_000_000)) {
            RateLimiter limiter = limiter(stores, open);
            Policy policy = Policy.of(
                    "p" + count, Limit.builder("l", "1/min").burst(1_000_000).build());
            row.add(
                    String.format(Locale.ROOT, "%,d callers", count),
                    threads.on(
                            count,
                            (thread, caller) ->
                                    Ours.fromTheStore(limiter.tryAcquire(policy, Caller.of("account", ids[caller])))));
        }
        row.run(WARM_UP.multipliedBy(6), TURN);
    }

    /** Each window is filled over a minute of a clock that the benchmark moves, and then stays full as it slides. */
    private void windows(Row row, List<Runnable> open, Threads threads) {
        int callers = 100;
        String[] ids = Contender.ids("account-", callers);
        for (int size : List.of(100, 1_000, 10_000)) {
            AtomicLong requests = new AtomicLong();
            long start = System.currentTimeMillis();
            InstantSource clock = () -> Instant.ofEpochMilli(start + requests.get() * 60_000 / size / callers);
            Store store = threads.count() == 1
                    ? new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES)
                    : TestRedisStores.forgetful(TestRedisStores.onClock(RedisStore.builder(redis.uri()), clock))
                            .connect();
            RateLimiter limiter = limiter(() -> store, open);
            Policy policy = Policy.of("w" + size, Limit.of("l", size + "/min"));
            Turn work = threads.on(
                    1,
                    (thread, any) -> Ours.fromTheStore(limiter.tryAcquire(
                            policy, Caller.of("account", ids[(int) (requests.incrementAndGet() % callers)]))));
            while (requests.get() < (long) size * callers) {
                work.take(TURN);
            }
            row.add(String.format(Locale.ROOT, "%,d per minute", size), work);
        }
        row.run(WARM_UP, TURN, sample -> sample.admitted() > 0.9 * sample.done());
    }

    private void policies(Row row, List<Runnable> open) {
        Threads thread = new Threads(1);
        row.add("Mock request alone", thread.on(CALLERS, ServletDoor.none()));
        for (int tens : List.of(1, 10)) {
            Map<String, Object> properties = store(redis, false);
            policy(properties, "annotated", "token-bucket");
            IntStream.range(0, 20 * tens).forEach(i -> policy(properties, "p" + i, "token-bucket"));
            ServletDoor filters = new ServletDoor(properties, 50 * tens);
            open.add(filters::close);
            String size = 20 * tens + " policies, " + 50 * tens + " annotated handlers, ";
            row.add(
                            size + "path",
                            thread.on(
                                    CALLERS,
                                    filters.get(caller -> "/p" + caller % (20 * tens) + "/orders/" + caller, true)))
                    .add(
                            size + "annotation",
                            thread.on(
                                    CALLERS,
                                    filters.get(caller -> "/annotation/" + caller % (50 * tens) + "/" + caller, true)))
                    .add(size + "not covered", thread.on(CALLERS, filters.get(caller -> "/assets/" + caller, false)));
        }
        row.run(WARM_UP, TURN);
    }

    private void row(String title, BiConsumer<Row, List<Runnable>> rows) {
        if (Row.wanted(title)) {
            redis.admin().flushall();
            List<Runnable> open = new ArrayList<>();
            rows.accept(new Row(List.of(redis), title), open);
            open.forEach(Runnable::run);
        }
    }

    private static RateLimiter limiter(Supplier<Store> stores, List<Runnable> open) {
        Store store = stores.get();
        open.add(store::close);
        return new RateLimiter(store);
    }
}
