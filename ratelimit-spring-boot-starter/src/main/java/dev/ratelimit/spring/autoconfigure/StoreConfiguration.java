package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.spring.config.ConfigLocation;
import dev.ratelimit.spring.config.RateLimitProperties;
import dev.ratelimit.store.Store;
import java.time.InstantSource;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** Chooses the store, and opens it. */
@Configuration(proxyBeanMethods = false)
final class StoreConfiguration {

    private static final Log LOG = LogFactory.getLog(RateLimitAutoConfiguration.class);

    @Bean
    @ConditionalOnMissingBean
    Store rateLimitStore(
            RateLimitAutoConfiguration.Settings settings, Environment environment, ListableBeanFactory beans) {
        RateLimitProperties properties = settings.properties();
        if (properties.enabled() && properties.store() != RateLimitProperties.StoreType.MEMORY) {
            RedisSettings redis = new RedisSettings(properties, environment, beans);
            if (properties.store() == RateLimitProperties.StoreType.REDIS || redis.exist()) {
                Store store = redis.connect();
                LOG.info("Rate limits are kept in " + store);
                return store;
            }
        }
        LOG.info(
                properties.enabled()
                        ? "Rate limits are kept in memory: each instance counts for itself"
                        : "Rate limiting is off (ratelimit.enabled=false)");
        return ConfigLocation.of("max-memory")
                .read(() -> new MemoryStore(InstantSource.system(), properties.maxMemoryBytes()));
    }
}
