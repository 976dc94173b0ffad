package dev.ratelimit.redis;

import io.lettuce.core.SslOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.UUID;

/** Redis stores with the settings that only tests may have. */
public final class TestRedisStores {

    private TestRedisStores() {}

    /** Keys of its own, and patience with a busy build machine. */
    public static RedisStore.Builder isolated(RedisStore.Builder builder) {
        return savingApart(builder).keyPrefix(UUID.randomUUID().toString()).timeout(Duration.ofSeconds(10));
    }

    /** The script takes its time from the clock. */
    public static RedisStore.Builder onClock(RedisStore.Builder builder, InstantSource clock) {
        builder.clock = clock;
        builder.sendsTime = true;
        return savingApart(builder);
    }

    /** This instance's clock is off, and Redis keeps its own. */
    public static RedisStore.Builder skewed(RedisStore.Builder builder, Duration skew) {
        builder.clock = InstantSource.offset(InstantSource.system(), skew);
        return builder;
    }

    /** What a store saves when it closes reaches no other. */
    public static RedisStore.Builder savingApart(RedisStore.Builder builder) {
        return builder.saveFolder(newSaveFolder());
    }

    /** For tests of a store's parts. */
    static Connector connector() {
        return new Connector(new Connector.Settings(Duration.ofSeconds(10), Duration.ZERO, SslOptions.create(), null));
    }

    static Path newSaveFolder() {
        return Path.of("target", "saved-usage", UUID.randomUUID().toString());
    }

    public static RedisStore.Builder forgetful(RedisStore.Builder builder) {
        builder.remembersRefusals = false;
        return builder;
    }
}
