package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.LogCapture;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Two instances under steady load, and the promises of docs/reliability.md that are checked at the end. The clock stands
 * still, so that nothing refills and no month ends.
 */
final class Load implements AutoCloseable {

    static final int INSTANCES = 2;
    static final int THREADS = 8;
    static final int CALLERS = 30;
    static final Duration TIMEOUT = Duration.ofMillis(300);

    /** Far more than a busy build machine adds, and far less than any wait that is not bounded by the deadline. */
    private static final Duration LONGEST_WAIT = TIMEOUT.plusSeconds(2);

    private static final int CAP = 40;
    private static final Policy METERED =
            Policy.of("metered", Limit.of("l", "1000m/month"), Limit.of("log", "1000m/min"));
    private static final Policy CAPPED = Policy.of("capped", Limit.of("l", CAP + "/month"));
    private static final Policy SPENT = Policy.of("spent", Limit.of("l", "1/month"));

    final List<RedisStore> stores;
    private final Supplier<RedisStore> connect;
    private final List<RateLimiter> limiters;
    private final AtomicReferenceArray<RateLimiter> inUse = new AtomicReferenceArray<>(THREADS);
    private final LogCapture log = new LogCapture();
    private final ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    private final List<CompletableFuture<Void>> workers = new ArrayList<>();
    private final AtomicIntegerArray capped = new AtomicIntegerArray(CALLERS);
    private final AtomicLong spentAdmitted = new AtomicLong();
    private final AtomicLong local = new AtomicLong();
    private final AtomicLong byRedis = new AtomicLong();
    private final AtomicLong longestNanos = new AtomicLong();
    private volatile boolean running = true;
    private int replacements;

    Load(Supplier<RedisStore.Builder> builder) {
        FakeClock clock = new FakeClock();
        Path folder = TestRedisStores.newSaveFolder();
        connect = () -> TestRedisStores.onClock(builder.get().timeout(TIMEOUT), clock)
                .saveFolder(folder)
                .connect();
        stores = new CopyOnWriteArrayList<>(
                Stream.generate(connect).limit(INSTANCES).toList());
        limiters =
                new CopyOnWriteArrayList<>(stores.stream().map(RateLimiter::new).toList());
        for (RateLimiter limiter : limiters) {
            IntStream.range(0, CALLERS).forEach(i -> limiter.tryAcquire(SPENT, caller(i)));
        }
        IntStream.range(0, THREADS).forEach(i -> workers.add(CompletableFuture.runAsync(() -> work(i), pool)));
        carryOn();
    }

    static Caller caller(int number) {
        return Caller.of("account", "c" + number);
    }

    /** Lets some more requests through. */
    void carryOn() {
        long target = admitted() + 400;
        until(() -> admitted() >= target);
    }

    /** As in a rolling deploy. The new instance has seen no caller. */
    void replaceAnInstance() {
        int index = replacements++ % INSTANCES;
        RedisStore old = stores.set(index, connect.get());
        RateLimiter next = new RateLimiter(stores.get(index));
        limiters.set(index, next);
        until(() -> IntStream.range(0, THREADS).allMatch(i -> i % INSTANCES != index || next.equals(inUse.get(i))));
        old.close();
    }

    void awaitLocalDecisions() {
        long target = local.get() + 100;
        until(() -> local.get() >= target);
    }

    void awaitLogged(String text, int times) {
        until(() -> log.lines().stream().filter(line -> line.contains(text)).count() >= times);
    }

    void awaitRecovery() {
        until(() -> limiters.stream()
                .allMatch(limiter -> IntStream.range(0, CALLERS)
                        .allMatch(
                                i -> limiter.usage(SPENT, caller(i)).usage("l").known())));
    }

    long localDecisions() {
        return local.get();
    }

    long admitted() {
        return byRedis.get() + local.get();
    }

    long admittedByRedis() {
        return byRedis.get();
    }

    /** Ends the load, and returns how many admitted requests Redis has not counted. */
    long finish(long lostByRedis) {
        stop();
        long outages =
                log.lines().stream().filter(line -> line.contains("is away")).count();
        stores.forEach(RedisStore::close);
        long uncounted = admitted() - counted();

        System.out.printf(
                "%d admitted, %d of them locally in %d outages, %d uncounted; longest wait %d ms%n",
                admitted(), local.get(), outages, uncounted, NANOSECONDS.toMillis(longestNanos.get()));
        assertThat(Duration.ofNanos(longestNanos.get())).isLessThan(LONGEST_WAIT);
        assertThat(spentAdmitted).hasValueLessThanOrEqualTo((long) replacements * CALLERS);
        assertThat(uncounted).isBetween(0L, lostByRedis + (outages + 1) * THREADS / INSTANCES);
        assertThat(IntStream.range(0, CALLERS).map(capped::get))
                .allMatch(admitted -> admitted <= (long) (INSTANCES + replacements) * CAP + lostByRedis + THREADS);
        return uncounted;
    }

    long counted() {
        try (RedisStore observer = connect.get()) {
            RateLimiter limiter = new RateLimiter(observer);
            return IntStream.range(0, CALLERS)
                    .mapToLong(i ->
                            limiter.usage(METERED, caller(i)).usage("l").used().orElseThrow())
                    .sum();
        }
    }

    /** Fails if any decision threw. */
    void stop() {
        running = false;
        workers.forEach(CompletableFuture::join);
    }

    @Override
    public void close() {
        running = false;
        pool.shutdown();
        stores.forEach(RedisStore::close);
        log.close();
    }

    private void work(int thread) {
        while (running) {
            RateLimiter limiter = limiters.get(thread % INSTANCES);
            inUse.set(thread, limiter);
            int number = ThreadLocalRandom.current().nextInt(CALLERS);
            Usage usage = timed(limiter, METERED, number).usage("l");
            assertThat(usage.charged()).isTrue();
            (usage.known() ? byRedis : local).incrementAndGet();
            capped.addAndGet(number, timed(limiter, CAPPED, number).admitted() ? 1 : 0);
            spentAdmitted.addAndGet(timed(limiter, SPENT, number).admitted() ? 1 : 0);
            LockSupport.parkNanos(2_000_000);
        }
    }

    private Decision timed(RateLimiter limiter, Policy policy, int number) {
        long start = System.nanoTime();
        Decision decision = limiter.tryAcquire(policy, caller(number));
        longestNanos.accumulateAndGet(System.nanoTime() - start, Math::max);
        return decision;
    }

    private void until(Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(60))
                .pollInterval(Duration.ofMillis(20))
                .failFast(() -> workers.stream().anyMatch(CompletableFuture::isCompletedExceptionally))
                .until(condition);
    }
}
