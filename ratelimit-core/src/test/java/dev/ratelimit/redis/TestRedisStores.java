package dev.ratelimit.redis;

import java.time.Duration;
import java.time.InstantSource;
import java.util.UUID;

/** Redis stores with the settings that only tests may have. */
public final class TestRedisStores {

    private TestRedisStores() {}

    /** Keys of its own, and patience with a busy build machine. */
    public static RedisStore.Builder isolated(RedisStore.Builder builder) {
        return builder.keyPrefix(UUID.randomUUID().toString()).timeout(Duration.ofSeconds(10));
    }

    /** The script takes its time from the clock. */
    public static RedisStore.Builder onClock(RedisStore.Builder builder, InstantSource clock) {
        builder.clock = clock;
        builder.sendsTime = true;
        return builder;
    }

    /** This node's clock is off, and Redis keeps its own. */
    public static RedisStore.Builder skewed(RedisStore.Builder builder, Duration skew) {
        builder.clock = InstantSource.offset(InstantSource.system(), skew);
        return builder;
    }

    public static RedisStore.Builder forgetful(RedisStore.Builder builder) {
        builder.remembersRefusals = false;
        return builder;
    }
}
