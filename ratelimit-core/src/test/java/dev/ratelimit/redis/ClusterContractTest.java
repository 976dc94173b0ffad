package dev.ratelimit.redis;

import dev.ratelimit.StoreContract;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.store.Store;
import org.junit.jupiter.api.AutoClose;

class ClusterContractTest extends StoreContract {

    @AutoClose
    private final RedisCluster cluster = new RedisCluster();

    @Override
    protected Store open(FakeClock clock) {
        return TestRedisStores.onClock(TestRedisStores.isolated(RedisStore.clusterBuilder(cluster.uris())), clock)
                .connect();
    }
}
