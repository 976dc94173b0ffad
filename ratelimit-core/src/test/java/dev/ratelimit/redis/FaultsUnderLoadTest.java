package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.RedisSentinels;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.MigrateArgs;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@link Load#finish} holds the promises that each fault is checked against. */
class FaultsUnderLoadTest {

    private long threads;
    private long heap;

    @BeforeEach
    void measure() {
        threads = Heap.storeThreads();
        heap = Heap.inUse();
    }

    @AfterEach
    void nothingIsLeftBehind() {
        await().until(() -> Heap.storeThreads() <= threads);
        assertThat(Heap.inUse() - heap).isLessThan(32 << 20);
    }

    @ParameterizedTest
    @EnumSource
    void aSingleRedis(Fault fault) throws IOException {
        try (RedisProcess redis = RedisProcess.start("appendonly yes");
                FaultyProxy proxy = new FaultyProxy(redis);
                Load load = new Load(() -> RedisStore.builder(proxy.uri()))) {
            long running = Heap.storeThreads();

            fault.begin(redis, proxy, load);
            if (fault.lasts()) {
                load.awaitLocalDecisions();
            }
            load.carryOn();
            fault.end(redis, proxy);
            if (fault != Fault.SCRIPTS_FLUSHED) {
                load.awaitLogged("is back", Load.INSTANCES);
            }
            load.awaitRecovery();
            load.carryOn();

            await().until(() -> Heap.storeThreads() <= running);
            load.finish(0);
        }
    }

    @Test
    void aShutdownWithDecisionsInFlight() throws IOException {
        try (RedisProcess redis = RedisProcess.start();
                FaultyProxy proxy = new FaultyProxy(redis);
                Load load = new Load(() -> RedisStore.builder(proxy.uri()))) {
            proxy.delayReplies(10);

            load.stores.forEach(RedisStore::close);
            load.awaitLocalDecisions();
            load.stop();

            assertThat(load.finish(0)).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSentinelFailover(boolean primaryDies) {
        try (RedisSentinels redis = new RedisSentinels();
                Load load = new Load(() -> RedisStore.builder(redis.uri()))) {
            long before = load.admittedByRedis();
            redis.primary.awaitCopyOn(redis.replica);

            long unreplicated = 0;
            if (primaryDies) {
                redis.primary.kill();
                unreplicated = load.admittedByRedis() - before;
                load.awaitLocalDecisions();
            } else {
                redis.sentinel.call("SENTINEL", "FAILOVER", RedisSentinels.MASTER);
            }
            await().atMost(Duration.ofSeconds(60))
                    .until(() -> redis.sentinel
                            .call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", RedisSentinels.MASTER)
                            .contains(Integer.toString(redis.replica.port())));
            load.awaitRecovery();
            load.carryOn();

            load.finish(unreplicated + Load.THREADS);
        }
    }

    @Test
    void aClusterFailoverAffectsOnlyTheCallersOfThatNode() {
        try (RedisCluster cluster = new RedisCluster()) {
            RedisProcess replica = cluster.addReplicaOf(0);
            try (Load load = new Load(() -> RedisStore.clusterBuilder(cluster.uris()))) {
                RateLimiter limiter = new RateLimiter(load.stores.get(0));
                Policy policy = Policy.of("p", Limit.of("l", "9/h"));
                long before = load.admittedByRedis();
                cluster.node(0).awaitCopyOn(replica);

                cluster.node(0).kill();
                long unreplicated = load.admittedByRedis() - before;
                await().pollInterval(Duration.ofMillis(5))
                        .until(() -> load.stores.get(0).status().state() == StoreStatus.State.OUTAGE);

                for (int i = 0; i < Load.CALLERS; i++) {
                    assertThat(limiter.usage(policy, Load.caller(i)).usage("l").known())
                            .isEqualTo(RedisCluster.owner(slot(i)) != 0);
                }
                load.awaitRecovery();
                load.carryOn();
                await().until(() -> load.stores.get(0).status().equals(StoreStatus.AVAILABLE));
                load.finish(unreplicated + Load.THREADS);
            }
        }
    }

    @Test
    void aSlotMigration() {
        try (RedisCluster cluster = new RedisCluster();
                Load load = new Load(() -> RedisStore.clusterBuilder(cluster.uris()))) {
            for (int slot : IntStream.range(0, 4)
                    .map(FaultsUnderLoadTest::slot)
                    .distinct()
                    .toArray()) {
                RedisProcess from = cluster.node(RedisCluster.owner(slot));
                RedisProcess to = cluster.node((RedisCluster.owner(slot) + 1) % 3);
                String target = to.admin().clusterMyId();
                to.admin().clusterSetSlotImporting(slot, from.admin().clusterMyId());
                from.admin().clusterSetSlotMigrating(slot, target);
                // Key by key, so that a decision finds its keys on both nodes.
                while (from.admin().clusterCountKeysInSlot(slot) > 0) {
                    List<String> keys = from.admin().clusterGetKeysInSlot(slot, 1);
                    from.admin().migrate("127.0.0.1", to.port(), 0, 5000, MigrateArgs.Builder.keys(keys));
                    LockSupport.parkNanos(60_000_000);
                }
                load.carryOn();
                Stream.of(to, from).forEach(node -> node.admin().clusterSetSlotNode(slot, target));
            }
            load.awaitRecovery();
            load.carryOn();

            load.finish(0);
        }
    }

    private static int slot(int caller) {
        return Keys.slot(Digest.of("account", Load.caller(caller).id()));
    }
}
