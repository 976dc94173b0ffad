package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.actuate.RateLimitEndpoint;
import dev.ratelimit.spring.config.ConfigLocation;
import dev.ratelimit.spring.config.PolicyRegistry;
import dev.ratelimit.spring.config.RulebookPublisher;
import dev.ratelimit.spring.openapi.OpenApiLimits;
import dev.ratelimit.spring.security.SignInListener;
import dev.ratelimit.spring.security.SpringSecurity;
import dev.ratelimit.spring.web.AddressRange;
import dev.ratelimit.spring.web.AfterAuthenticationFilter;
import dev.ratelimit.spring.web.BeforeAuthenticationFilter;
import dev.ratelimit.spring.web.ClientAddresses;
import dev.ratelimit.spring.web.Cors;
import dev.ratelimit.spring.web.Gate;
import dev.ratelimit.spring.web.Security;
import dev.ratelimit.spring.web.Visitors;
import dev.ratelimit.store.Store;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.web.servlet.FilterRegistration;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.filter.CorsFilter;

/** The two filters, and what they need. */
@Configuration(proxyBeanMethods = false)
final class ServletConfiguration {

    private static final String SECURITY = "org.springframework.security.web.SecurityFilterChain";

    /** Boot's constant for it is in another package in each major version. */
    private static final int DEFAULT_SECURITY_ORDER = -100;

    @Bean
    RulebookPublisher rateLimitRulebook(
            PolicyRegistry policies,
            ConfigurableListableBeanFactory beans,
            Environment environment,
            Security security) {
        return new RulebookPublisher(policies, beans, environment, security);
    }

    @Bean
    Gate rateLimits(
            RateLimiter limiter,
            RulebookPublisher rulebook,
            RateLimitAutoConfiguration.Settings settings,
            Security security,
            ListableBeanFactory beans,
            Environment environment) {
        List<AddressRange> proxies = ConfigLocation.of("trusted-proxies")
                .read(() -> settings.properties().trustedProxies().stream()
                        .map(AddressRange::parse)
                        .toList());
        // Looked up late, since a resolver may itself use the limiter's beans.
        SingletonSupplier<List<CallerResolver>> resolvers = SingletonSupplier.of(() ->
                beans.getBeanProvider(CallerResolver.class).orderedStream().toList());
        return new Gate(
                limiter,
                rulebook,
                new Visitors(resolvers::obtain, new ClientAddresses(proxies), security),
                new Cors(SingletonSupplier.of(() -> corsFilters(beans))::obtain, security));
    }

    @Bean
    FilterRegistrationBean<BeforeAuthenticationFilter> rateLimitBeforeAuthenticationFilter(
            Gate gate, Environment environment) {
        FilterRegistrationBean<BeforeAuthenticationFilter> filter =
                new FilterRegistrationBean<>(new BeforeAuthenticationFilter(gate));
        int security = environment.getProperty("spring.security.filter.order", Integer.class, DEFAULT_SECURITY_ORDER);
        filter.setOrder(Math.max(security, Ordered.HIGHEST_PRECEDENCE + 1) - 1);
        filter.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ERROR);
        return filter;
    }

    /** A plain bean, not a registration: only so does it follow the application's own filters of the default order. */
    @Bean
    @FilterRegistration(dispatcherTypes = {DispatcherType.REQUEST, DispatcherType.FORWARD})
    AfterAuthenticationFilter rateLimitAfterAuthenticationFilter(Gate gate) {
        return new AfterAuthenticationFilter(gate);
    }

    @Bean
    @ConditionalOnMissingClass(SECURITY)
    Security rateLimitServletSecurity() {
        return Security.SERVLET;
    }

    private static List<Filter> corsFilters(ListableBeanFactory beans) {
        return Stream.<Filter>concat(
                        beans.getBeanProvider(CorsFilter.class).orderedStream(),
                        beans.getBeanProvider(FilterRegistrationBean.class)
                                .orderedStream()
                                .map(registration -> (Filter) registration.getFilter())
                                .filter(CorsFilter.class::isInstance))
                .toList();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = SECURITY)
    static final class WithSpringSecurity {

        @Bean
        Security rateLimitSpringSecurity(ListableBeanFactory beans) {
            return new SpringSecurity(beans);
        }

        @Bean
        SignInListener rateLimitSignInListener() {
            return new SignInListener();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springdoc.core.customizers.GlobalOpenApiCustomizer")
    static final class WithSpringdoc {

        @Bean
        @ConditionalOnBooleanProperty(name = "ratelimit.enabled", matchIfMissing = true)
        OpenApiLimits rateLimitOpenApi(RulebookPublisher rulebook) {
            return new OpenApiLimits(rulebook);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = "org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint")
    static final class WithActuator {

        @Bean
        @org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint
        RateLimitEndpoint rateLimitEndpoint(RulebookPublisher rulebook, RateLimiter limiter, Store store) {
            return new RateLimitEndpoint(rulebook, limiter, store);
        }
    }
}
