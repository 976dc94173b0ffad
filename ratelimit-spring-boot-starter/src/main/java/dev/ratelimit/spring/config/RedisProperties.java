package dev.ratelimit.spring.config;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Settings of the Redis store.
 *
 * @param url A Redis for the limiter alone, as a redis://, rediss:// or redis-sentinel:// URL. By default the
 *     application's own connection.
 * @param keyPrefix The start of every key. Applications that share a Redis but not their limits need different ones.
 * @param timeout The longest that a decision waits for Redis, from 20ms to 60s.
 */
public record RedisProperties(
        @Nullable String url,
        @DefaultValue("rl") String keyPrefix,
        @DefaultValue("300ms") Duration timeout) {}
