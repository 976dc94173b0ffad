package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.Decision;
import dev.ratelimit.Overrides;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.internal.actuate.DecisionEvents;
import dev.ratelimit.spring.internal.actuate.Instrumentation;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.config.PropertyReader;
import dev.ratelimit.spring.internal.config.RateLimitProperties;
import dev.ratelimit.spring.internal.config.WebSide;
import dev.ratelimit.spring.internal.fleet.Activity;
import dev.ratelimit.spring.internal.http.CallerIds;
import dev.ratelimit.store.Store;
import java.time.Instant;
import java.util.function.Consumer;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/**
 * The limiter and the policies, which any application can use; and, by import, the rest. Our beans' names begin with
 * {@code dev.ratelimit.}, so that none clashes with one of the application's.
 */
@AutoConfiguration
@Import({StoreConfiguration.class, MonitoringConfiguration.class, MethodConfiguration.class, FleetConfiguration.class})
public final class RateLimitAutoConfiguration {

    /** Holds the properties. As a bean of their own, Boot would try to bind them a second time. */
    record Settings(RateLimitProperties properties) {}

    @Bean("dev.ratelimit.settings")
    Settings settings(Environment environment) {
        return new Settings(PropertyReader.read(environment));
    }

    @Bean("dev.ratelimit.limiter")
    @ConditionalOnMissingBean
    RateLimiter limiter(
            Settings settings,
            Store store,
            Environment environment,
            ApplicationEventPublisher publisher,
            ObjectProvider<PolicyRegistry> policies,
            ObjectProvider<Instrumentation> metrics,
            ObjectProvider<Activity> activity) {
        if (!settings.properties().enabled()) {
            return RateLimiter.disabled();
        }
        SingletonSupplier<PolicyRegistry> registry = SingletonSupplier.of(policies::getObject);
        DecisionEvents events =
                new DecisionEvents(publisher, name -> registry.obtain().names().contains(name));
        Activity counts = activity.getIfAvailable();
        Consumer<Decision> decided =
                counts == null ? events::decided : ((Consumer<Decision>) counts::record).andThen(events::decided);
        Instrumentation instrumentation = metrics.getIfAvailable();
        int blocked = ContainerThreads.maxWaiting(environment);
        return instrumentation == null
                ? new RateLimiter(store, decided, events::publish, blocked)
                : new RateLimiter(
                        instrumentation.timed(store),
                        decided.andThen(instrumentation::record),
                        events::publish,
                        blocked);
    }

    @Bean("dev.ratelimit.overrides")
    @Lazy(false)
    Overrides overrides(RateLimiter limiter, ApplicationEventPublisher publisher) {
        limiter.overrides().spellCallersWith(CallerIds::asCounted);
        limiter.overrides().addListener(publisher::publishEvent);
        return limiter.overrides();
    }

    @Bean("dev.ratelimit.policies")
    @Lazy(false)
    PolicyRegistry policies(
            Settings settings,
            Store store,
            Environment environment,
            ListableBeanFactory beans,
            ObjectProvider<WebSide> web) {
        RateLimitProperties properties = settings.properties();
        boolean memoryByDefault = store instanceof MemoryStore
                && beans.containsBean(StoreConfiguration.STORE)
                && properties.store() == null;
        // The store's clock, so that a test which moves it moves the time that work takes too.
        return new PolicyRegistry(
                properties,
                environment,
                !memoryByDefault || !properties.enabled(),
                () -> Instant.ofEpochMilli(store.millis()),
                web);
    }

    @Bean("dev.ratelimit.refreshListener")
    @ConditionalOnClass(name = RefreshListener.EVENT)
    RefreshListener refreshListener(ObjectProvider<Policies> policies) {
        return new RefreshListener(policies);
    }

    @Bean("dev.ratelimit.webStackCheck")
    @ConditionalOnWebApplication
    SmartInitializingSingleton webStackCheck(Settings settings, ObjectProvider<WebSide> web) {
        return () -> {
            if (settings.properties().enabled() && web.getIfAvailable() == null) {
                throw new ConfigLocation("ratelimit-spring-boot-starter")
                        .mistake(
                                "the application has neither Spring Web MVC nor WebFlux, so no request would be limited. Add one, or remove the starter and call ratelimit-core yourself");
            }
        };
    }

    /** The conditions stand here, since merely reading the imported class needs the Servlet API. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
    @Import({WebConfiguration.class, ServletConfiguration.class})
    static final class WithSpringMvc {}

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    @ConditionalOnClass(name = "org.springframework.web.reactive.DispatcherHandler")
    @Import({WebConfiguration.class, ReactiveConfiguration.class})
    static final class WithWebFlux {}
}
