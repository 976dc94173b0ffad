package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.redis.RedisStore;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Stops the store after everything that may use it, and starts it before. Does nothing for another store. */
final class RedisLifecycle implements SmartLifecycle {

    private final @Nullable RedisStore store;
    private final ConfigurableApplicationContext context;

    RedisLifecycle(@Nullable RedisStore store, ConfigurableApplicationContext context) {
        this.store = store;
        this.context = context;
    }

    @Override
    public void start() {
        if (store != null) {
            store.reopen();
        }
    }

    /** A context that closes destroys the store a little later, so that other beans can use it to their end. */
    @Override
    public void stop() {
        if (store != null && !context.isClosed()) {
            store.close();
        }
    }

    @Override
    public boolean isRunning() {
        return store != null && store.isOpen();
    }

    @Override
    public int getPhase() {
        return Integer.MIN_VALUE;
    }
}
