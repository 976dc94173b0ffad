package dev.ratelimit.spring;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.redis.TestRedisStores;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.store.Store;
import java.util.stream.Stream;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;

/** An application with no web server, from some YAML and some classes. It starts in milliseconds. */
final class Worker implements AutoCloseable {

    final FakeClock clock = new FakeClock();
    final AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();

    private Worker() {}

    static Worker start(String yaml, Class<?>... classes) {
        return start(App.On.MEMORY, yaml, classes);
    }

    static Worker start(App.On store, String yaml, Class<?>... classes) {
        Worker worker = new Worker();
        App.load(yaml).forEach(worker.context.getEnvironment().getPropertySources()::addFirst);
        if (store != App.On.AS_CONFIGURED) {
            worker.context.registerBean("testStore", Store.class, () -> worker.open(store));
        }
        Stream.of(classes).forEach(worker.context::register);
        worker.context.register(RateLimitAutoConfiguration.class);
        worker.context.refresh();
        return worker;
    }

    /** Settings under which instances count together on a Redis, and apart from every other test. */
    static String sharing(RedisProcess redis) {
        return "ratelimit.redis: { url: '%s', timeout: 10s, key-prefix: t%s }%n"
                .formatted(redis.url(), System.nanoTime());
    }

    /** Makes the calls, and tells of each: + if it was admitted, and - if it was refused. */
    static String outcomes(int count, Runnable call) {
        StringBuilder outcomes = new StringBuilder();
        for (int i = 0; i < count; i++) {
            try {
                call.run();
                outcomes.append('+');
            } catch (RateLimitExceededException refused) {
                outcomes.append('-');
            }
        }
        return outcomes.toString();
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    long used(String policy, String limit, Caller caller) {
        return bean(RateLimiter.class).usage(bean(Policies.class).get(policy), caller).usages().stream()
                .filter(usage -> usage.limit().name().equals(limit))
                .findFirst()
                .orElseThrow()
                .used()
                .orElseThrow();
    }

    long used(String policy, String limit) {
        return used(policy, limit, Caller.EVERYONE);
    }

    @Override
    public void close() {
        context.close();
    }

    private Store open(App.On store) {
        RedisStore.Builder redis = store == App.On.MEMORY
                ? null
                : TestRedisStores.isolated(
                        RedisStore.builder(RedisProcess.shared().uri()));
        return redis == null
                ? new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES)
                : TestRedisStores.onClock(redis, clock).connect();
    }
}
