package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.actuate.DecisionEvents;
import dev.ratelimit.spring.actuate.RateLimitEndpoint;
import dev.ratelimit.spring.config.PolicyRegistry;
import dev.ratelimit.spring.fleet.Activity;
import dev.ratelimit.spring.fleet.PolicyPublisher;
import dev.ratelimit.store.Store;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** What instances share besides usage. */
@Configuration(proxyBeanMethods = false)
final class FleetConfiguration {
    @Bean("dev.ratelimit.sharedPolicies")
    PolicyPublisher sharedPolicies(PolicyRegistry registry, Store store, ApplicationContext context) {
        return new PolicyPublisher(
                registry,
                store,
                RedisPolicies.applicationName(context),
                version -> DecisionEvents.publish(context, version));
    }

    /** Only the endpoint shows who is calling, so without it nobody counts that. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication
    @ConditionalOnClass(
            name = "org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint")
    static final class WithEndpoint {
        @Bean("dev.ratelimit.activity")
        @ConditionalOnAvailableEndpoint(endpoint = RateLimitEndpoint.class)
        Activity activity(Store store) {
            return new Activity(store);
        }
    }
}
