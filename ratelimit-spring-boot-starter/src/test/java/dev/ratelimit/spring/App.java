package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.Caller;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.Http;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.redis.TestRedisStores;
import dev.ratelimit.store.Store;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.io.ByteArrayResource;

/** A real application, from some YAML and some classes. It runs Spring MVC on Tomcat, unless a {@link Stack} starts it. */
public final class App implements AutoCloseable {

    /** The store, on a fake clock; or as the auto-configuration chooses it. */
    public enum On {
        MEMORY,
        REDIS,
        AS_CONFIGURED
    }

    /** The web stacks, each on its usual server. */
    public enum Stack {
        MVC,
        WEBFLUX;

        public App start(On store, String yaml, Class<?>... classes) {
            return new App(this, store, yaml, classes);
        }

        public App start(String yaml, Class<?>... classes) {
            return start(On.MEMORY, yaml, classes);
        }
    }

    /** Marks a bean method, a class, or a class nested in one of the classes, that exists only on Spring MVC. */
    @Retention(RetentionPolicy.RUNTIME)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    public @interface Mvc {}

    /** The same for WebFlux. */
    @Retention(RetentionPolicy.RUNTIME)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    public @interface WebFlux {}

    /** Among the classes, runs WebFlux on Tomcat. */
    public static final class OnTomcat {}

    /** Among the classes, turns Spring Security on. */
    public static final class Secured {}

    /** Among the classes, turns Spring Data Redis on. */
    public static final class WithSpringData {}

    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    static class Base {}

    private static final String BOOT = "org.springframework.boot.";
    private static final List<String> SECURITY = List.of(
            BOOT + "security.autoconfigure.SecurityAutoConfiguration",
            BOOT + "security.autoconfigure.web.reactive.ReactiveWebSecurityAutoConfiguration",
            BOOT + "security.autoconfigure.actuate.web.reactive.ReactiveManagementWebSecurityAutoConfiguration",
            BOOT
                    + "security.oauth2.server.resource.autoconfigure.web.reactive.ReactiveOAuth2ResourceServerWebSecurityAutoConfiguration",
            BOOT + "security.autoconfigure.web.servlet.ServletWebSecurityAutoConfiguration",
            BOOT + "security.autoconfigure.web.servlet.SecurityFilterAutoConfiguration",
            BOOT + "security.autoconfigure.actuate.web.servlet.ManagementWebSecurityAutoConfiguration",
            BOOT
                    + "security.oauth2.server.resource.autoconfigure.web.OAuth2ResourceServerWebSecurityAutoConfiguration");
    private static final List<String> NETTY = List.of(
            BOOT + "reactor.netty.autoconfigure.NettyReactiveWebServerAutoConfiguration",
            BOOT + "reactor.netty.autoconfigure.actuate.web.server.NettyReactiveManagementContextAutoConfiguration");
    private static final List<String> REACTIVE_TOMCAT = List.of(
            BOOT + "tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration",
            BOOT + "tomcat.autoconfigure.actuate.web.server.TomcatReactiveManagementContextAutoConfiguration");
    private static final List<String> SPRING_DATA = List.of(
            BOOT + "data.redis.autoconfigure.DataRedisAutoConfiguration",
            BOOT + "data.redis.autoconfigure.DataRedisReactiveAutoConfiguration");

    public final FakeClock clock = new FakeClock();
    public final ConfigurableApplicationContext context;
    public final Http http;

    private App(Stack stack, On store, String yaml, Class<?>... classes) {
        List<Class<?>> sources = List.of(classes);
        List<String> excluded = new ArrayList<>(List.of(
                BOOT + "security.autoconfigure.UserDetailsServiceAutoConfiguration",
                BOOT + "security.autoconfigure.ReactiveUserDetailsServiceAutoConfiguration"));
        excluded.addAll(sources.contains(OnTomcat.class) ? NETTY : REACTIVE_TOMCAT);
        excluded.addAll(sources.contains(Secured.class) ? List.of() : SECURITY);
        excluded.addAll(sources.contains(WithSpringData.class) ? List.of() : SPRING_DATA);
        context = new SpringApplicationBuilder(Base.class)
                .web(stack == Stack.MVC ? WebApplicationType.SERVLET : WebApplicationType.REACTIVE)
                .sources(classes)
                .sources(sources.stream()
                        .flatMap(type -> Stream.of(type.getDeclaredClasses()))
                        .filter(nested -> nested.isAnnotationPresent(stack == Stack.MVC ? Mvc.class : WebFlux.class))
                        .toArray(Class<?>[]::new))
                .properties(
                        "server.port=0",
                        "server.address=127.0.0.1",
                        "server.shutdown=immediate",
                        "spring.reactor.netty.shutdown-quiet-period=0s",
                        "spring.main.banner-mode=off",
                        "springdoc.api-docs.enabled=false",
                        "spring.data.redis.repositories.enabled=false",
                        "spring.autoconfigure.exclude=" + String.join(",", excluded))
                .initializers((GenericApplicationContext starting) -> {
                    load(yaml).forEach(starting.getEnvironment().getPropertySources()::addFirst);
                    if (store != On.AS_CONFIGURED) {
                        starting.registerBean("testStore", Store.class, () -> open(store));
                    }
                })
                .run();
        http = new Http(context.getEnvironment().getProperty("local.server.port", Integer.class, 0));
    }

    public static App start(On store, String yaml, Class<?>... classes) {
        return Stack.MVC.start(store, yaml, classes);
    }

    public static App start(String yaml, Class<?>... classes) {
        return Stack.MVC.start(yaml, classes);
    }

    public static List<org.springframework.core.env.PropertySource<?>> load(String yaml) {
        try {
            return new YamlPropertySourceLoader().load("test", new ByteArrayResource(yaml.getBytes(UTF_8), "test.yml"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    /** What the test's own address has used of a limit. */
    public long used(String policy, String limit) {
        return bean(RateLimiter.class)
                .usage(bean(Policies.class).get(policy), Caller.of("ip", "127.0.0.1"))
                .usage(limit)
                .used()
                .orElseThrow();
    }

    @Override
    public void close() {
        context.close();
    }

    private Store open(On store) {
        return store == On.MEMORY
                ? new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES)
                : TestRedisStores.onClock(
                                TestRedisStores.isolated(
                                        RedisStore.builder(RedisProcess.shared().uri())),
                                clock)
                        .connect();
    }
}
