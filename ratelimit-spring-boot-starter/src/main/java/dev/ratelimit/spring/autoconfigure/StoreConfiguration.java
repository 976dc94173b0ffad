package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.redis.RedisStore;
import dev.ratelimit.spring.internal.config.ConfigLocation;
import dev.ratelimit.spring.internal.config.PolicyRegistry;
import dev.ratelimit.spring.internal.config.RateLimitProperties;
import dev.ratelimit.store.Store;
import java.time.InstantSource;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** Chooses the store, and opens and closes it. */
@Configuration(proxyBeanMethods = false)
final class StoreConfiguration {

    static final String STORE = "dev.ratelimit.store";

    private static final Log LOG = LogFactory.getLog(RateLimitAutoConfiguration.class);

    @Bean(STORE)
    @ConditionalOnMissingBean
    Store rateLimitStore(
            RateLimitAutoConfiguration.Settings settings, Environment environment, ListableBeanFactory beans) {
        RateLimitProperties properties = settings.properties();
        if (properties.enabled() && properties.store() != RateLimitProperties.StoreType.MEMORY) {
            RedisSettings redis = new RedisSettings(properties, environment, beans);
            if (properties.store() == RateLimitProperties.StoreType.REDIS || redis.exist()) {
                Store store = redis.connect(LOG::warn);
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

    @Bean("dev.ratelimit.redisLifecycle")
    RedisLifecycle rateLimitRedisLifecycle(ConfigurableApplicationContext context) {
        return new RedisLifecycle(ownRedis(context), context);
    }

    @Bean("dev.ratelimit.redisPolicies")
    SmartInitializingSingleton rateLimitRedisPolicies(
            RateLimitAutoConfiguration.Settings settings, PolicyRegistry registry, ApplicationContext context) {
        RedisStore store = ownRedis(context);
        if (store != null && settings.properties().redis().keyPrefix() == null) {
            registry.onChange(names -> RedisPolicies.register(store, names, context));
        }
        return () -> {
            if (store != null && registry.hasQuotas()) {
                store.expectQuotas();
            }
        };
    }

    /** A store that the application declares is its own to manage. */
    private static @Nullable RedisStore ownRedis(ApplicationContext context) {
        return context.containsLocalBean(STORE) && context.getBean(STORE) instanceof RedisStore redis ? redis : null;
    }
}
