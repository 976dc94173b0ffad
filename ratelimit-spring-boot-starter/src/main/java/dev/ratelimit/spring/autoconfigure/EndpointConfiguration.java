package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.ReactiveCallerResolver;
import dev.ratelimit.spring.SharedPolicies;
import dev.ratelimit.spring.internal.actuate.Arguments;
import dev.ratelimit.spring.internal.actuate.CallerKinds;
import dev.ratelimit.spring.internal.actuate.CallerOperations;
import dev.ratelimit.spring.internal.actuate.EndpointRouter;
import dev.ratelimit.spring.internal.actuate.FleetOperations;
import dev.ratelimit.spring.internal.actuate.RateLimitEndpoint;
import dev.ratelimit.spring.internal.actuate.ReactiveEndpoint;
import dev.ratelimit.spring.internal.actuate.ServletEndpoint;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.fleet.Activity;
import dev.ratelimit.spring.internal.http.CurrentRules;
import dev.ratelimit.store.Store;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.web.filter.reactive.ServerWebExchangeContextFilter;
import org.springframework.web.server.WebFilter;

/** The Actuator endpoint and its console, where its access is set and it is exposed. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnAvailableEndpoint(RateLimitEndpoint.class)
final class EndpointConfiguration {
    /** Only the endpoint shows who is calling, so without it nobody counts that. */
    @Bean("dev.ratelimit.activity")
    Activity activity(Store store) {
        return new Activity(store);
    }

    @Bean(CurrentRules.ENDPOINT)
    RateLimitEndpoint endpoint(PolicyRegistry policies, CurrentRules rules, Store store) {
        return new RateLimitEndpoint(policies, rules, store);
    }

    @Bean("dev.ratelimit.endpointArguments")
    OperationInvokerAdvisor endpointArguments() {
        return Arguments.advisor();
    }

    @Bean("dev.ratelimit.endpointRouter")
    EndpointRouter endpointRouter(
            PolicyRegistry registry,
            RateLimiter limiter,
            SharedPolicies shared,
            Activity activity,
            CallerKinds kinds,
            ObjectProvider<EndpointAccessResolver> access,
            Environment environment) {
        return new EndpointRouter(
                new CallerOperations(registry, limiter, activity, kinds),
                new FleetOperations(registry, shared, activity, kinds),
                // A test slice has none of Actuator's beans.
                access.getIfAvailable(() -> (id, byDefault) -> byDefault),
                environment.getProperty("spring.application.name"));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static final class OnSpringMvc {

        @Bean("dev.ratelimit.callerKinds")
        CallerKinds callerKinds(PolicyRegistry registry, ObjectProvider<CallerResolver> resolvers) {
            return new CallerKinds(registry, resolvers.stream().findAny().isPresent());
        }

        @Bean("dev.ratelimit.webEndpoint")
        ServletEndpoint webEndpoint(EndpointRouter router) {
            return new ServletEndpoint(router);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static final class OnWebFlux {

        @Bean("dev.ratelimit.callerKinds")
        CallerKinds callerKinds(PolicyRegistry registry, ObjectProvider<ReactiveCallerResolver> resolvers) {
            return new CallerKinds(registry, resolvers.stream().findAny().isPresent());
        }

        @Bean("dev.ratelimit.webEndpoint")
        ReactiveEndpoint webEndpoint(EndpointRouter router) {
            return new ReactiveEndpoint(router);
        }

        @Bean("dev.ratelimit.exchangeContext")
        WebFilter exchangeContext() {
            return new ServerWebExchangeContextFilter();
        }
    }
}
