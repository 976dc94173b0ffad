package benchmarks;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import io.github.resilience4j.ratelimiter.RateLimiterRegistry;
import io.github.resilience4j.spring6.ratelimiter.configure.RateLimiterConfiguration;
import io.github.resilience4j.spring6.ratelimiter.configure.RateLimiterConfigurationProperties;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.springframework.aop.support.AopUtils;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.EnableAspectJAutoProxy;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.MapPropertySource;

/** This limiter and its peers with no Redis. Reading the clock costs much of a decision here, so each call makes 100. */
final class MemoryRows {

    private static final int BATCH = 100;
    private static final String[] IDS = Contender.ids("account-", 7_000);

    /** The same work under each annotation. */
    public static class Service {
        @RateLimited(rate = "1000m/s", burst = 1_000_000_000)
        public int ours(int argument) {
            return argument;
        }

        @io.github.resilience4j.ratelimiter.annotation.RateLimiter(name = "peer")
        public int peer(int argument) {
            return argument;
        }
    }

    @EnableAspectJAutoProxy
    @Import(RateLimiterConfiguration.class)
    static class WithResilience4j {}

    private MemoryRows() {}

    static void run() {
        Limit bucket = Limit.builder("l", "1/s").burst(Contender.AMPLE).build();
        for (Threads threads : List.of(new Threads(1), new Threads(64))) {
            String where = " in memory, in hundreds, threads: " + threads.count();
            row(
                    "A bucket" + where,
                    threads,
                    () -> ours(bucket),
                    "Bucket4j in Caffeine",
                    () -> bucket4j(1, Duration.ofSeconds(1)));
            row(
                    "A plain rate" + where,
                    threads,
                    () -> ours(Limit.of("l", Contender.AMPLE + "/min")),
                    "Bucket4j in Caffeine",
                    () -> bucket4j(Contender.AMPLE, Duration.ofMinutes(1)));
        }
        row(
                "A limited method in memory, in hundreds",
                new Threads(1),
                MemoryRows::ourMethod,
                "Resilience4j",
                MemoryRows::resilience4jMethod);
    }

    private static void row(
            String title, Threads threads, Supplier<IntPredicate> ours, String name, Supplier<IntPredicate> peer) {
        if (Row.wanted(title)) {
            Contenders.throughput(new Row(List.of(), title)
                    .add(Ours.NAME, inBatches(threads, ours.get()))
                    .add(name, inBatches(threads, peer.get()))
                    .run(Pace.WARM_UP.multipliedBy(2), Pace.TURN));
        }
    }

    private static Turn inBatches(Threads threads, IntPredicate limiter) {
        return threads.on(IDS.length, (thread, first) -> {
            boolean admitted = true;
            for (int i = 0; i < BATCH; i++) {
                admitted &= limiter.test((first + 61 * i) % IDS.length);
            }
            return admitted;
        });
    }

    private static IntPredicate ours(Limit limit) {
        RateLimiter limiter = new RateLimiter(new MemoryStore());
        Policy policy = Policy.of("p", limit);
        return caller ->
                limiter.tryAcquire(policy, Caller.of("account", IDS[caller])).admitted();
    }

    /** Bounded and expiring, as a cache of clients' buckets must be. */
    private static IntPredicate bucket4j(int refill, Duration period) {
        Cache<String, Bucket> buckets = Caffeine.newBuilder()
                .maximumSize(100_000)
                .expireAfterAccess(Duration.ofMinutes(10))
                .build();
        Function<String, Bucket> create = id -> Bucket.builder()
                .addLimit(limit -> limit.capacity(Contender.AMPLE).refillGreedy(refill, period))
                .build();
        return caller -> buckets.get(IDS[caller], create).tryConsume(1);
    }

    private static IntPredicate ourMethod() {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.getEnvironment()
                .getPropertySources()
                .addFirst(new MapPropertySource("benchmark", Map.of("ratelimit.store", "memory")));
        ConfigurationPropertySources.attach(context.getEnvironment());
        context.register(RateLimitAutoConfiguration.class, Service.class);
        context.refresh();
        Service service = proxied(context);
        return caller -> service.ours(caller) == caller;
    }

    private static IntPredicate resilience4jMethod() {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        context.registerBean(RateLimiterConfigurationProperties.class);
        context.register(WithResilience4j.class, Service.class);
        context.refresh();
        context.getBean(RateLimiterRegistry.class)
                .rateLimiter(
                        "peer",
                        RateLimiterConfig.custom()
                                .limitForPeriod(1_000_000_000)
                                .limitRefreshPeriod(Duration.ofSeconds(1))
                                .timeoutDuration(Duration.ZERO)
                                .build());
        Service service = proxied(context);
        return caller -> service.peer(caller) == caller;
    }

    private static Service proxied(AnnotationConfigApplicationContext context) {
        Service service = context.getBean(Service.class);
        if (!AopUtils.isAopProxy(service)) {
            throw new IllegalStateException("The method is not limited");
        }
        return service;
    }
}
