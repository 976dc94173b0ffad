package example;

import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.redis.RedisStore;

class AssistantOnRedisTest extends Assistant {

    @Override
    Instances start() {
        return Instances.onRedis(() -> RedisStore.builder(RedisProcess.shared().uri()));
    }
}
