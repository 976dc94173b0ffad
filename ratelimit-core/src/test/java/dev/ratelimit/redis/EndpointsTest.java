package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Claim;
import dev.ratelimit.Decision;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.RedisSentinels;
import dev.ratelimit.fixtures.ShardingProxy;
import dev.ratelimit.fixtures.ShardingProxy.Kind;
import dev.ratelimit.store.StoreException;
import dev.ratelimit.store.StoreStatus;
import io.lettuce.core.RedisURI;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The store finds out what is at a URL, and counts exactly on it. */
class EndpointsTest {

    private static final Limit WINDOW = Limit.of("window", "10/300d");
    private static final Limit BUCKET =
            Limit.builder("bucket", "1/day").burst(10).build();
    private static final Policy POLICY = Policy.of("p", WINDOW, BUCKET);
    private static final Caller ANN = Caller.of("k", "ann");

    @ParameterizedTest
    @EnumSource
    void anEndpointInFrontOfShardsByItsUrlOrAsACluster(Kind kind) throws IOException {
        try (ShardingProxy proxy = new ShardingProxy(kind)) {
            RedisURI named = proxy.uri();
            named.setClientName("shop");

            try (RedisStore store = connect(RedisStore.builder(named))) {
                assertExact(store);
                assertThat(store.registerPolicies("shop", Set.of("a", "b", "c", "d"), ""))
                        .isEmpty();
                assertThat(store.registerPolicies("blog", Set.of("d"), "")).isPresent();
            }
            try (RedisStore store = connect(RedisStore.clusterBuilder(List.of(named)))) {
                assertExact(store);
            }
        }
    }

    @Test
    void callersShareCallsThroughAProxyToOneServer() throws IOException {
        try (ShardingProxy proxy = new ShardingProxy(Kind.ONE_SHARD);
                RedisStore store = connect(RedisStore.builder(proxy.uri()))) {
            RateLimiter limiter = new RateLimiter(store);
            long before = proxy.shards.get(0).scriptCalls();

            limiter.tryAcquire(IntStream.range(0, 20)
                    .mapToObj(i -> Claim.of(POLICY, WINDOW, Caller.of("k", "" + i), 1))
                    .toList());

            assertThat(proxy.shards.get(0).scriptCalls()).isEqualTo(before + 1);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"BY_FIRST_TAG", "BY_FIRST_KEY", "ONE_SLOT"})
    void anEndpointThatGainsShardsIsTriedAgain(Kind kind) throws IOException {
        try (ShardingProxy proxy = new ShardingProxy(Kind.ONE_SHARD);
                RedisStore store = connect(RedisStore.builder(proxy.uri()))) {
            RateLimiter limiter = new RateLimiter(store);

            proxy.become(kind);
            for (int i = 0; i < 30; i++) {
                limiter.tryAcquire(List.of(
                        Claim.free(POLICY, WINDOW, Caller.of("k", "" + i)),
                        Claim.free(POLICY, WINDOW, Caller.of("j", "" + i))));
            }

            await().until(() -> limiter.usage(POLICY, ANN).usage("window").known());
            assertExact(store);
        }
    }

    @Test
    void aClusterByTheUrlOfOneNode() {
        try (RedisCluster cluster = new RedisCluster();
                LogCapture log = new LogCapture();
                RedisStore store = connect(RedisStore.builder(cluster.node(2).uri()))) {
            assertExact(store);

            assertThat(log.lines()).isEmpty();
        }
    }

    @Test
    void aServerThatIsReplacedByAClusterAndBack() throws IOException {
        try (RedisProcess single = RedisProcess.start();
                RedisCluster cluster = new RedisCluster();
                FaultyProxy address = new FaultyProxy(single);
                RedisStore store = connect(RedisStore.builder(address.uri()))) {
            address.leadTo(cluster.node(0));
            awaitCountsOn(store, cluster.node(1));
            assertExact(store);

            address.leadTo(single);
            IntStream.range(0, 3).forEach(i -> cluster.node(i).kill());
            awaitCountsOn(store, single);
            assertExact(store);
        }
    }

    @Test
    void aSingleServerThatIsConfiguredAsACluster() {
        try (RedisStore store =
                connect(RedisStore.clusterBuilder(List.of(RedisProcess.shared().uri())))) {
            assertExact(store);
        }
    }

    @Test
    void thePrimaryAmongReplicasIsFoundAndFollowed() {
        try (RedisProcess primary = RedisProcess.start();
                RedisProcess replica = RedisProcess.start("replicaof 127.0.0.1 " + primary.port());
                RedisStore store = connect(RedisStore.replicatedBuilder(List.of(replica.uri(), primary.uri())))) {
            assertExact(store);

            replica.admin().replicaofNoOne();
            primary.admin().replicaof("127.0.0.1", replica.port());

            awaitCountsOn(store, replica);
            assertExact(store);
        }
    }

    @Test
    void aShardThatIsAwayIsOneOutageAndItsUsageIsWrittenBack() throws IOException {
        try (ShardingProxy proxy = new ShardingProxy(Kind.BY_FIRST_KEY);
                LogCapture log = new LogCapture();
                RedisStore store = connect(RedisStore.builder(proxy.uri()))) {
            RateLimiter limiter = new RateLimiter(store);
            List<Caller> callers =
                    IntStream.range(0, 30).mapToObj(i -> Caller.of("k", "" + i)).toList();
            proxy.shards.get(1).kill();
            callers.forEach(caller -> limiter.usage(POLICY, caller));

            callers.forEach(caller -> limiter.tryAcquire(POLICY, caller, 3));
            long probes = proxy.shards.get(0).scriptCalls();
            await().until(() -> proxy.shards.get(0).scriptCalls() > probes + 200);
            proxy.shards.get(1).launch();

            await().until(() -> store.status().serving());
            assertThat(callers.stream().flatMap(caller -> limiter.usage(POLICY, caller).usages().stream()))
                    .allMatch(usage -> usage.used().orElseThrow() == 3);
            assertThat(log.lines()).filteredOn(line -> line.contains("is away")).hasSize(1);
        }
    }

    @Test
    void aProxysErrorDoesNotMeanThatNothingWasCharged() throws IOException {
        try (ShardingProxy proxy = new ShardingProxy(Kind.ONE_SHARD);
                RedisStore store = connect(RedisStore.builder(proxy.uri()))) {
            RateLimiter limiter = new RateLimiter(store);
            proxy.loseNextReply();

            assertThat(limiter.tryAcquire(POLICY, ANN).usage("window").known()).isFalse();

            await().until(() -> limiter.usage(POLICY, ANN).usage("window").known());
            assertThat(limiter.usage(POLICY, ANN).usage("window").used()).hasValue(1);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"BY_FIRST_TAG", "ONE_SLOT"})
    void anEndpointThatLacksDatabasesOrScriptsIsARejection(Kind kind) throws IOException {
        try (ShardingProxy proxy = new ShardingProxy(kind)) {
            RedisURI second = proxy.uri();
            second.setDatabase(2);
            assertRejects(second, "SELECT", "only database 0");

            proxy.forbidScripts();
            assertRejects(proxy.uri(), "allow Lua scripts");
        }
    }

    @Test
    void otherServersThatCanNeverWorkAreRejections() {
        try (RedisProcess noScripts = RedisProcess.start("rename-command EVAL \"\"");
                RedisProcess noTime = RedisProcess.start("rename-command TIME \"\"");
                RedisSentinels redis = new RedisSentinels();
                RedisCluster secretive = new RedisCluster("user limiter on >pw ~* +@all -cluster")) {
            assertRejects(noScripts.uri(), "allow Lua scripts");
            assertRejects(noTime.uri(), "allow Lua scripts");
            assertRejects(redis.uri().getSentinels().get(0), "must be Redis");
            assertRejects(
                    RedisURI.create(
                            "redis://limiter:pw@127.0.0.1:" + secretive.node(0).port()),
                    "+cluster|slots");
        }
    }

    /** Twenty callers race for ten each. Then each limit is asked alone, which may lead elsewhere. */
    static void assertExact(RedisStore store) {
        RateLimiter limiter = new RateLimiter(store);
        String run = UUID.randomUUID().toString();

        List<Decision> decisions =
                Race.run(32, 800, i -> limiter.tryAcquire(POLICY, Caller.of("k", run + "/" + i % 20)));

        assertThat(decisions).allMatch(decision -> decision.usage("window").known());
        assertThat(decisions).filteredOn(Decision::admitted).hasSize(200);
        for (int i = 0; i < 20; i++) {
            Caller caller = Caller.of("k", run + "/" + i);
            assertThat(POLICY.limits())
                    .noneMatch(limit -> limiter.tryAcquire(List.of(Claim.of(POLICY, limit, caller, 1)))
                            .admitted());
        }
        assertThat(store.status().state()).isEqualTo(StoreStatus.State.AVAILABLE);
    }

    private static void awaitCountsOn(RedisStore store, RedisProcess redis) {
        RateLimiter limiter = new RateLimiter(store);
        long before = redis.admin().dbsize();
        await().until(() -> IntStream.range(0, 30)
                        .mapToObj(i -> limiter.tryAcquire(
                                POLICY, Caller.of("k", UUID.randomUUID().toString())))
                        .allMatch(decision -> decision.usage("window").known())
                && redis.admin().dbsize() > before + 5
                && store.status().serving());
    }

    private static void assertRejects(RedisURI uri, String... words) {
        assertThatThrownBy(() -> connect(RedisStore.builder(uri)).close())
                .isInstanceOf(StoreException.class)
                .hasMessageContainingAll(words);
    }

    private static RedisStore connect(RedisStore.Builder builder) {
        return TestRedisStores.isolated(builder).connect();
    }
}
