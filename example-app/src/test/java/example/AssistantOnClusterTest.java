package example;

import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.redis.RedisStore;
import org.junit.jupiter.api.AutoClose;

class AssistantOnClusterTest extends Assistant {

    @AutoClose
    private final RedisCluster cluster = new RedisCluster();

    @Override
    Instances start() {
        return Instances.onRedis(() -> RedisStore.clusterBuilder(cluster.uris()));
    }
}
