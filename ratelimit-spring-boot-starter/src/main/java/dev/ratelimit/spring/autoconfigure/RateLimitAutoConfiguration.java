package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.spring.Policies;
import dev.ratelimit.spring.actuate.DecisionEvents;
import dev.ratelimit.spring.actuate.Instrumentation;
import dev.ratelimit.spring.config.AnnotationCheck;
import dev.ratelimit.spring.config.ConfigLocation;
import dev.ratelimit.spring.config.PolicyRegistry;
import dev.ratelimit.spring.config.PropertyReader;
import dev.ratelimit.spring.config.RateLimitProperties;
import dev.ratelimit.store.Store;
import java.util.function.Consumer;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnNotWebApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;

/** The store, the limiter and the policies, which any application can use; and, by import, the rest. */
@AutoConfiguration
@Import({StoreConfiguration.class, MonitoringConfiguration.class})
public final class RateLimitAutoConfiguration {

    /** Holds the properties. As a bean of their own, Boot would try to bind them a second time. */
    record Settings(RateLimitProperties properties) {}

    @Bean
    Settings rateLimitSettings(Environment environment) {
        return new Settings(PropertyReader.read(environment));
    }

    @Bean
    @ConditionalOnMissingBean
    RateLimiter rateLimiter(
            Settings settings,
            Store store,
            ApplicationEventPublisher publisher,
            ObjectProvider<Instrumentation> metrics) {
        if (!settings.properties().enabled()) {
            return RateLimiter.disabled();
        }
        Consumer<Decision> events = new DecisionEvents(publisher);
        Instrumentation instrumentation = metrics.getIfAvailable();
        return instrumentation == null
                ? new RateLimiter(store, events)
                : new RateLimiter(instrumentation.timed(store), events.andThen(instrumentation::record));
    }

    @Bean
    PolicyRegistry rateLimitPolicies(
            Settings settings, Store store, Environment environment, ListableBeanFactory beans) {
        RateLimitProperties properties = settings.properties();
        boolean memoryByDefault =
                store instanceof MemoryStore && beans.containsBean("rateLimitStore") && properties.store() == null;
        return new PolicyRegistry(properties, environment, !memoryByDefault || !properties.enabled());
    }

    @Bean
    @ConditionalOnClass(name = RefreshListener.EVENT)
    RefreshListener rateLimitRefreshListener(ObjectProvider<Policies> policies) {
        return new RefreshListener(policies);
    }

    @Bean
    @ConditionalOnNotWebApplication
    SmartInitializingSingleton rateLimitAnnotationCheck(ConfigurableListableBeanFactory beans) {
        return () -> AnnotationCheck.withoutWebServer(beans);
    }

    @Bean
    @ConditionalOnWebApplication
    SmartInitializingSingleton rateLimitWebStackCheck(Settings settings, ListableBeanFactory beans) {
        return () -> {
            if (settings.properties().enabled() && !beans.containsBean("rateLimits")) {
                throw new ConfigLocation("ratelimit-spring-boot-starter")
                        .mistake(
                                "only Spring Web MVC is supported, not WebFlux or another web stack, so no request would be"
                                        + " limited. Use Spring Web MVC, or remove the starter and call ratelimit-core yourself");
            }
        };
    }

    /** The conditions stand here, since merely reading the imported class needs the Servlet API. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
    @Import(ServletConfiguration.class)
    static final class WithSpringMvc {}
}
