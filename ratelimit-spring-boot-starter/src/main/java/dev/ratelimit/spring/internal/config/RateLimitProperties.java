package dev.ratelimit.spring.internal.config;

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
 * @param maxBodySize The largest request body that is read for a key or a cost. A larger one gets a 413.
 * @param trustedProxies Addresses or CIDR ranges that are believed when they name the client. By default none.
 * @param clientAddressHeader The one header in which the trusted proxies name the client. By default X-Forwarded-For.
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
        @DefaultValue("2MB") DataSize maxBodySize,
        @DefaultValue List<String> trustedProxies,
        @Nullable String clientAddressHeader,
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

    /** The bound on a body that is read. */
    public long maxBodyBytes() {
        if (maxBodySize.toBytes() < 1 << 10 || maxBodySize.toBytes() > 256 << 20) {
            throw ConfigLocation.of("max-body-size")
                    .mistake("write a size from 1KB to 256MB. The body is held in memory while it is read");
        }
        return maxBodySize.toBytes();
    }

    RateLimitProperties with(Map<String, PolicyProperties> bound) {
        return new RateLimitProperties(
                enabled,
                store,
                maxMemory,
                maxBodySize,
                trustedProxies,
                clientAddressHeader,
                redis,
                response,
                exempt,
                bound);
    }

    /** The stores. */
    public enum StoreType {
        /** In this process: each instance counts for itself, and a restart forgets everything. */
        MEMORY,
        /** In Redis, shared by all instances. */
        REDIS
    }
}
