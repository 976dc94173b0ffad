package dev.ratelimit.redis;

import dev.ratelimit.StoreContract;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.store.Store;

class RedisContractTest extends StoreContract {

    @Override
    protected Store open(FakeClock clock) {
        return TestRedisStores.onClock(
                        TestRedisStores.isolated(
                                RedisStore.builder(RedisProcess.shared().uri())),
                        clock)
                .connect();
    }
}
