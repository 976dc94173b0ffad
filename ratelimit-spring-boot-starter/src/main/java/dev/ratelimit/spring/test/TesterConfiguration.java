package dev.ratelimit.spring.test;

import dev.ratelimit.store.Store;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Supplies a store, for which the auto-configured one steps back. */
@Configuration(proxyBeanMethods = false)
class TesterConfiguration {

    @Bean("dev.ratelimit.tester")
    RateLimitTester rateLimitTester() {
        return new RateLimitTester();
    }

    @Bean("dev.ratelimit.testStore")
    Store rateLimitTestStore(RateLimitTester tester) {
        return tester.store();
    }
}
