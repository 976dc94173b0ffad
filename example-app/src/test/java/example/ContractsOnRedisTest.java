package example;

import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.redis.RedisStore;

class ContractsOnRedisTest extends Contracts {

    @Override
    Instances start() {
        return Instances.onRedis(() -> RedisStore.builder(RedisProcess.shared().uri()));
    }
}
