package example;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.redis.TestRedisStores;
import dev.ratelimit.store.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;

/** Running instances of the example, on one fake clock. Requests take turns among them. */
final class Instances implements AutoCloseable {

    final FakeClock clock = new FakeClock();
    private final List<ConfigurableApplicationContext> contexts = new ArrayList<>();
    private final AtomicInteger turn = new AtomicInteger();

    private final Class<?> application;
    private final WebApplicationType stack;

    private Instances(Class<?> application, WebApplicationType stack) {
        this.application = application;
        this.stack = stack;
    }

    static Instances inMemory() {
        Instances instances = new Instances(ExampleApplication.class, WebApplicationType.SERVLET);
        instances.start(() -> new MemoryStore(instances.clock, MemoryStore.DEFAULT_MAX_BYTES));
        return instances;
    }

    static Instances onRedis(Supplier<RedisStore.Builder> redis) {
        return onRedis(ExampleApplication.class, WebApplicationType.SERVLET, redis);
    }

    static Instances onRedis(Class<?> application, WebApplicationType stack, Supplier<RedisStore.Builder> redis) {
        Instances instances = new Instances(application, stack);
        for (int i = 0; i < 2; i++) {
            instances.start(() -> TestRedisStores.onClock(redis.get().timeout(Duration.ofSeconds(10)), instances.clock)
                    .connect());
        }
        return instances;
    }

    /** One instance as a user would start it, on the real clock. */
    static Instances asShipped(String... arguments) {
        return of(ExampleApplication.class, WebApplicationType.SERVLET, arguments);
    }

    /** The same for another application. */
    static Instances of(Class<?> application, WebApplicationType stack, String... arguments) {
        Instances instances = new Instances(application, stack);
        instances.start(null, arguments);
        return instances;
    }

    Http http() {
        ConfigurableApplicationContext next = contexts.get(turn.getAndIncrement() % contexts.size());
        return new Http(next.getEnvironment().getProperty("local.server.port", Integer.class));
    }

    <T> T bean(Class<T> type) {
        return contexts.get(0).getBean(type);
    }

    @Override
    public void close() {
        contexts.forEach(ConfigurableApplicationContext::close);
    }

    private void start(Supplier<Store> store, String... arguments) {
        contexts.add(new SpringApplicationBuilder(application)
                .web(stack)
                .properties(
                        "server.port=0",
                        "server.shutdown=immediate",
                        "spring.reactor.netty.shutdown-quiet-period=0s",
                        "ratelimit.trusted-proxies=127.0.0.1")
                .initializers((GenericApplicationContext context) -> {
                    if (store != null) {
                        context.registerBean("testStore", Store.class, store);
                    }
                })
                .run(arguments));
    }
}
