package dev.ratelimit.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Caller;
import dev.ratelimit.Limit;
import dev.ratelimit.Policy;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.fixtures.Heap;
import dev.ratelimit.fixtures.Race;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.RedisSentinels;
import dev.ratelimit.fixtures.TlsFiles;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Passwords, ACL users, TLS, Sentinel and Cluster. */
class DeploymentsTest {

    private static final String LEAST_PRIVILEGE = "user limiter on >pw ~rl:* +eval +evalsha +mget +set +time +ping";
    private static final Policy POLICY = Policy.of("p", Limit.of("l", "2/h"), Limit.of("m", "9/month"));
    private static final Caller ANN = Caller.of("k", "ann");

    @Test
    void theDocumentedPermissionsAreEnough() {
        try (RedisProcess redis = RedisProcess.start("requirepass admin", LEAST_PRIVILEGE);
                RedisStore store = RedisStore.connect("redis://limiter:pw@127.0.0.1:" + redis.port())) {
            assertWorks(store);
            assertThat(store).hasToString("Redis at 127.0.0.1:" + redis.port());
        }
    }

    @ParameterizedTest
    @CsvSource({
        "'',                 '',          '',  NOAUTH",
        ":wrong-secret@,     '',          '',  WRONGPASS",
        "limiter:pw@,        -evalsha,    '',  +evalsha",
        "limiter:pw@,        -eval,       '',  +eval",
        "limiter:pw@,        -set,        '',  +set",
        "limiter:pw@,        resetkeys,   '',  key prefix",
        ":admin@,            '',          /99, database"
    })
    void whatRedisRejectsStopsTheStart(String credentials, String rule, String database, String named) {
        long threads = Heap.storeThreads();
        try (RedisProcess redis = RedisProcess.start("requirepass admin", LEAST_PRIVILEGE + " " + rule)) {
            assertThatThrownBy(
                            () -> RedisStore.connect("redis://" + credentials + "127.0.0.1:" + redis.port() + database))
                    .isInstanceOf(StoreException.class)
                    .hasMessageContainingAll("rejects", named)
                    .hasMessageNotContaining("wrong-secret");
        }
        await().until(() -> Heap.storeThreads() <= threads);
    }

    @Test
    void tlsNeedsATrustedCertificateForTheHost(@TempDir Path folder) throws Exception {
        TlsFiles files = TlsFiles.create(folder);
        int port = RedisProcess.freePort();
        SslOptions trusting =
                SslOptions.builder().trustManager(files.certificate().toFile()).build();
        try (RedisProcess redis = files.startRedis(port);
                RedisStore store = RedisStore.builder(RedisURI.create("rediss://127.0.0.1:" + port))
                        .sslOptions(trusting)
                        .connect()) {
            assertWorks(store);
            assertThat(redis.scriptCalls()).isPositive();
            assertThatThrownBy(() -> RedisStore.connect("rediss://127.0.0.1:" + port))
                    .hasMessageContaining("Trust the server's certificate");
            assertThatThrownBy(() -> RedisStore.builder(RedisURI.create("rediss://localhost:" + port))
                            .sslOptions(trusting)
                            .connect())
                    .hasMessageContaining("host name");
        }
    }

    @Test
    void aUnixSocketWithoutNettysNativeTransportIsAMistakeAndNoOutage() {
        assertThatThrownBy(() -> RedisStore.builder(
                                RedisURI.Builder.socket("redis.sock").build())
                        .connect())
                .isInstanceOf(StoreException.class)
                .hasMessageContaining("epoll");
    }

    @Test
    void sentinelsHaveTheirOwnPasswordAndMustKnowTheMaster() {
        try (RedisSentinels redis = new RedisSentinels();
                RedisStore store = RedisStore.builder(redis.uri()).connect()) {
            assertWorks(store);
            assertThatThrownBy(() ->
                            RedisStore.builder(redis.uri(RedisSentinels.MASTER)).connect())
                    .hasMessageContaining("NOAUTH");
            RedisURI misnamed = redis.uri();
            misnamed.setSentinelMasterId("limist");
            assertThatThrownBy(() -> RedisStore.builder(misnamed).connect())
                    .hasMessageContaining("No such master: limist");

            redis.sentinel.kill();
            try (RedisStore late = RedisStore.builder(redis.uri()).connect()) {
                assertThat(late.status().detail()).contains("Sentinel", "is away");
                assertWorks(store);
                redis.sentinel.launch();
                await().until(() ->
                        new RateLimiter(late).usage(POLICY, ANN).usage("l").known());
            }
        }
    }

    @Test
    void aClusterWhoseNodesGiveNoHostIsReachedOnTheSeedsHost() {
        try (RedisCluster cluster = new RedisCluster("cluster-preferred-endpoint-type unknown-endpoint");
                RedisStore store = RedisStore.builder(cluster.node(0).uri())
                        .timeout(Duration.ofSeconds(10))
                        .connect()) {
            RateLimiter limiter = new RateLimiter(store);

            assertThat(IntStream.range(0, 30).mapToObj(i -> limiter.tryAcquire(POLICY, Caller.of("k", "c" + i))))
                    .allMatch(decision -> decision.usage("l").known());
            assertThat(IntStream.range(0, 3))
                    .allMatch(i -> cluster.node(i).admin().dbsize() > 0);
        }
    }

    @Test
    void aClusterSpreadsCallersEvenly() {
        try (RedisCluster cluster = new RedisCluster("requirepass admin", LEAST_PRIVILEGE + " +cluster|slots +asking");
                RedisStore store = RedisStore.clusterBuilder(List.of(
                                limiterAt(RedisProcess.freePort()),
                                limiterAt(cluster.node(1).port())))
                        .timeout(Duration.ofSeconds(10))
                        .connect()) {
            RateLimiter limiter = new RateLimiter(store);
            Race.run(16, 3000, i -> limiter.tryAcquire(POLICY, Caller.of("k", "{same}" + i)));

            assertWorks(store);
            assertThat(IntStream.range(0, 3)
                            .mapToLong(i -> cluster.node(i).admin().dbsize()))
                    .allMatch(keys -> keys > 1800 && keys < 2200);
        }
    }

    @Test
    void aSlotIsFollowedToANodeThatOnlyRedirectsName() {
        try (RedisCluster cluster = new RedisCluster();
                RedisStore store = TestRedisStores.isolated(RedisStore.clusterBuilder(cluster.uris()))
                        .connect()) {
            RateLimiter limiter = new RateLimiter(store);
            Policy policy = Policy.of("p", Limit.of("l", "9/h"));
            int slot = Keys.slot(Digest.of("k", "ann"));
            RedisProcess from = cluster.node(RedisCluster.owner(slot));
            RedisProcess to = cluster.addNode();
            String target = to.admin().clusterMyId();

            to.admin().clusterSetSlotImporting(slot, from.admin().clusterMyId());
            from.admin().clusterSetSlotMigrating(slot, target);
            await().until(() -> limiter.usage(policy, ANN).usage("l").known());
            assertThat(limiter.tryAcquire(policy, ANN).usage("l").used()).hasValue(1);
            assertThat(to.admin().clusterCountKeysInSlot(slot)).isOne();

            Stream.of(to, from).forEach(node -> node.admin().clusterSetSlotNode(slot, target));
            assertThat(limiter.tryAcquire(policy, ANN).usage("l").used()).hasValue(2);
        }
    }

    @Test
    void theConnectionHasTheUrlsClientNameAndNoThreadKeepsTheJvmAlive() {
        try (RedisProcess redis = RedisProcess.start();
                RedisStore store = RedisStore.connect(redis.url() + "?clientName=shop")) {
            assertWorks(store);

            assertThat(redis.admin().clientList()).contains(" name=shop ");
            assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> thread.getName().matches("(ratelimit|lettuce)-.*"))
                    .isNotEmpty()
                    .allMatch(Thread::isDaemon);
        }
    }

    private static RedisURI limiterAt(int port) {
        return RedisURI.create("redis://limiter:pw@127.0.0.1:" + port);
    }

    private static void assertWorks(Store store) {
        RateLimiter limiter = new RateLimiter(store);
        limiter.reset(POLICY, ANN);
        assertThat(Stream.generate(
                                () -> limiter.tryAcquire(POLICY, ANN).usage("l").toString())
                        .limit(2))
                .containsExactly("p.l: 1 of 2", "p.l: 2 of 2");
    }
}
