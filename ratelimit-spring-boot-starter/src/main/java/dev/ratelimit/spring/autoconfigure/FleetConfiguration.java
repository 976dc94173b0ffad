package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.actuate.DecisionEvents;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.fleet.PolicyPublisher;
import dev.ratelimit.store.Store;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Policies for all instances. */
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
}
