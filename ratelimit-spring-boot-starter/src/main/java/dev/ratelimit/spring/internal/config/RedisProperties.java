package dev.ratelimit.spring.internal.config;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Settings of the Redis store.
 *
 * @param url A Redis for the limiter alone, as a redis://, rediss:// or redis-sentinel:// URL. By default the
 *     application's own connection.
 * @param keyPrefix The start of every key. By default rl, and then a policy's name belongs to the first application
 *     that uses it. Set a prefix of your own to count apart from another application, or rl to share its limits.
 * @param timeout The longest that a decision waits for Redis, from 20ms to 60s.
 * @param connectTimeout The longest wait for a connection. By default the application's own, and at least 1s.
 * @param saveFolder Where usage is saved if the application stops while Redis is away. By default both the temporary
 *     folder and ~/.local/state.
 * @param ssl TLS settings.
 * @param sentinel The sentinels' own credentials.
 */
public record RedisProperties(
        @Nullable String url,
        @Nullable String keyPrefix,
        @DefaultValue("300ms") Duration timeout,
        @Nullable Duration connectTimeout,
        @Nullable String saveFolder,
        @DefaultValue Ssl ssl,
        @DefaultValue Sentinel sentinel) {

    /**
     * TLS settings.
     *
     * @param bundle The name of an SSL bundle. It turns TLS on.
     */
    public record Ssl(@Nullable String bundle) {}

    /**
     * The sentinels' own credentials.
     *
     * @param username The user name for the sentinels.
     * @param password The password for the sentinels.
     */
    public record Sentinel(
            @Nullable String username, @Nullable String password) {}
}
