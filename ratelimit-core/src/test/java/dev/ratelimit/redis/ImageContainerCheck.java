package dev.ratelimit.redis;

import dev.ratelimit.StoreContract;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.store.Store;
import io.lettuce.core.RedisURI;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Nested;
import org.testcontainers.containers.GenericContainer;

/** The contract on official images. It needs Docker, so only the {@code containers} profile runs it. */
class ImageContainerCheck {

    @Nested
    class OnRedis extends OnImage {
        OnRedis() {
            super("redis:8-alpine");
        }
    }

    @Nested
    class OnValkey extends OnImage {
        OnValkey() {
            super("valkey/valkey:8-alpine");
        }
    }

    abstract static class OnImage extends StoreContract {

        @AutoClose
        private final GenericContainer<?> container;

        OnImage(String image) {
            container = new GenericContainer<>(image).withExposedPorts(6379);
            container.start();
        }

        @Override
        protected Store open(FakeClock clock) {
            RedisURI uri = RedisURI.create(container.getHost(), container.getFirstMappedPort());
            return TestRedisStores.onClock(TestRedisStores.isolated(RedisStore.builder(uri)), clock)
                    .connect();
        }
    }
}
