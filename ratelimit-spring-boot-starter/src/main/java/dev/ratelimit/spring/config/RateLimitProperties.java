package dev.ratelimit.spring.config;

import dev.ratelimit.memory.MemoryStore;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * Everything under {@code ratelimit}. {@link PropertyReader} binds it; the annotation is for IDEs.
 *
 * @param enabled Whether to limit at all. When false, every limit is unlimited and Redis is not contacted.
 * @param store Where usage is kept. By default Redis if ratelimit.redis.url is set or the application has a Redis
 *     connection, and otherwise memory.
 * @param maxMemory Roughly the most heap for usage kept in memory, also as the fallback for Redis. By default a
 *     share of the heap.
 * @param trustedProxies Addresses or CIDR ranges whose X-Forwarded-For header is believed. By default none.
 * @param redis Settings of the Redis store.
 * @param response Defaults for every policy's response, and for inline annotations.
 * @param exempt Requests that no policy limits.
 * @param policies Policies by name.
 */
@ConfigurationProperties(RateLimitProperties.PREFIX)
public record RateLimitProperties(
        @DefaultValue("true") boolean enabled,
        @Nullable StoreType store,
        @Nullable DataSize maxMemory,
        @DefaultValue List<String> trustedProxies,
        @NestedConfigurationProperty @DefaultValue RedisProperties redis,
        @NestedConfigurationProperty @DefaultValue ResponseProperties response,
        @NestedConfigurationProperty @DefaultValue ExemptProperties exempt,
        @DefaultValue Map<String, PolicyProperties> policies) {

    /** The start of every property's name. */
    public static final String PREFIX = "ratelimit";

    /** The bound on usage kept in memory, as set or by default. */
    public long maxMemoryBytes() {
        return maxMemory == null ? MemoryStore.DEFAULT_MAX_BYTES : maxMemory.toBytes();
    }

    /** The stores. */
    public enum StoreType {
        /** In this process: each instance counts for itself, and a restart forgets everything. */
        MEMORY,
        /** In Redis, shared by all instances. */
        REDIS
    }
}
