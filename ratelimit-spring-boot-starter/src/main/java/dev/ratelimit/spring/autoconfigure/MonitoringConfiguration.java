package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.actuate.RateLimitMetrics;
import dev.ratelimit.spring.internal.actuate.StoreHealth;
import dev.ratelimit.store.Store;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Metrics and health, each where its library is. */
@Configuration(proxyBeanMethods = false)
final class MonitoringConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "io.micrometer.core.instrument.MeterRegistry")
    static final class WithMicrometer {

        @Bean("dev.ratelimit.metrics")
        RateLimitMetrics rateLimitMetrics(Store store) {
            return new RateLimitMetrics(store);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBooleanProperty(name = "management.health.ratelimit.enabled", matchIfMissing = true)
    static final class WithHealth {

        @Bean("ratelimitHealthIndicator")
        @ConditionalOnClass(name = StoreHealth.BOOT_4)
        StoreHealth boot4Health(ObjectProvider<Store> store) {
            return new StoreHealth(store::getObject, StoreHealth.BOOT_4);
        }

        @Bean("ratelimitHealthContributor")
        @ConditionalOnClass(name = StoreHealth.BOOT_3)
        StoreHealth boot3Health(ObjectProvider<Store> store) {
            return new StoreHealth(store::getObject, StoreHealth.BOOT_3);
        }
    }
}
